"""train, predict and cluster."""

import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.base import ClusterMixin
from sklearn.pipeline import make_pipeline
from stored_models import FIXTURES, QUERIES
from texts import LABELS, TEXTS, TOPICS

import textkin as tk
from textkin.api import predict as predictions
from textkin.cli import main
from textkin.learn.cluster import base
from textkin.learn.learners import LEARNERS

IDS = [f"t{row:02}" for row in range(len(TEXTS))]
TYPED = {"billing": "007", "network": "1.50", "printing": "Büro"}
NEW = ["refund the invoice", "wifi router outage", "toner and paper jam", "qqq", ""]


def run(command, input=None):
    return CliRunner().invoke(main, command, input=input, catch_exceptions=False)


def table(command, input=None):
    result = run(command, input)
    assert result.exit_code == 0, result.stderr
    return pl.read_csv(io.BytesIO(result.stdout_bytes), infer_schema=False)


def refusal(command):
    result = run(command)
    assert (result.exit_code, result.stdout) == (1, "")
    return result.stderr


def write(name, **columns):
    frame = pl.DataFrame(columns)
    frame.write_ndjson(name) if name.endswith("jsonl") else frame.write_csv(name)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("old.csv", id=IDS, note=TEXTS, label=[TYPED[label] for label in LABELS])
    write("new.csv", id=list("abcde"), body=["a longer text about a printer and its ink"] * 5, note=NEW)


@pytest.mark.parametrize("learner", [None, *(n for n, one in LEARNERS.items() if one.task == "classify")])
def test_every_learner_trains_predicts_and_explains(learner):
    trained = run("train old.csv -o m " + (f"--learner {learner}" if learner else "--effort fast"))
    assert "Held-out accuracy: 100.0% on 60 documents in 3 classes" in trained.stdout
    found = table("predict m new.csv --explain")
    assert found.columns == ["id", "prediction", "confidence", "terms", "examples"]
    assert found["prediction"].to_list() == [*TYPED.values(), None, None]
    assert found.row(3) == ("d", None, None, None, None)
    assert found["terms"][0].split(", ")[0] in ("refund", "invoice")
    if learner in (None, "knn", "mlknn", "similarity-nb"):
        assert [LABELS[IDS.index(id)] for id in found["examples"][1].split(", ")] == ["network"] * 3


@pytest.mark.parametrize("measure", ["phrase", "suffix-tree", "proportional-adaptive", "euclidean"])
@pytest.mark.parametrize("learner", ["knn", "rocchio"])
def test_a_plain_learner_takes_any_measure(learner, measure):
    run(f"train old.csv -o m --learner {learner} --measure {measure}")
    assert tk.load("m").space_.measure.name == measure
    assert table("predict m old.csv --explain")["prediction"].to_list() == [TYPED[name] for name in LABELS]


def test_the_score_is_held_out_even_from_copies():
    labels = np.random.default_rng(0).choice(list("abc"), len(TEXTS)).tolist()
    write("noise.csv", text=TEXTS * 3, label=labels * 3)
    printed = run("train noise.csv -o m --learner knn(n_neighbors=1)").stdout
    assert float(re.search(r"accuracy: ([\d.]+)%", printed)[1]) < 60


def test_blank_labels_are_reported_and_left_out():
    write("gaps.csv", id=IDS, text=TEXTS, label=[None, " ", *LABELS[2:]])
    result = run("train gaps.csv -o m --measure cosine")
    assert "Left out 2 of 60 rows, whose label is blank: 't00', 't01'" in result.stderr
    assert "58 documents" in result.stdout
    assert table("predict m gaps.csv --explain")["examples"][7].startswith("t07")


@pytest.mark.parametrize("choice", ["--effort fast", "--learner mlknn"])
def test_several_labels_a_document(choice):
    write(
        "tags.jsonl", note=TEXTS, labels=[[label, "office"][: 1 + (label != "billing")] for label in LABELS]
    )
    assert "micro F1: 100.0%" in run(f"train tags.jsonl -o m {choice}").stdout
    run("predict m tags.jsonl -o out.jsonl --explain --min-confidence 0.1")
    assert pl.read_ndjson("out.jsonl")["prediction"][:2].to_list() == [["billing"], ["network", "office"]]


def test_doubtful_rows_are_left_blank_and_columns_are_kept():
    run("train old.csv -o m --measure cosine")
    write("mixed.csv", note=[NEW[0], "customer today"])
    found = table("predict m mixed.csv --min-confidence 0.9 --keep-columns")
    assert found["prediction"].to_list() == ["007", None]
    assert 0 < float(found["confidence"][1]) < 0.9
    assert found["note"][1] == "customer today"


def test_the_training_columns_are_remembered_but_not_required():
    write("two.csv", title=TEXTS, note=TEXTS, label=LABELS)
    run("train two.csv -o m --measure cosine --text TITLE --text note")
    assert "trained on 'title', 'note'" in refusal("predict m new.csv")
    assert table("predict m new.csv --text body")["prediction"][0] == "printing"
    assert table("predict m -", "\n".join(NEW[:3]))["prediction"].to_list() == list(TOPICS)


def test_chunks_change_nothing(monkeypatch):
    run("train old.csv -o m --measure smtp")
    whole = table("predict m old.csv --explain")
    monkeypatch.setattr(predictions, "_CHUNK_ROWS", 7)
    assert table("predict m old.csv --explain --jobs 1").equals(whole)


def test_a_matrix_file_may_be_narrower_or_wider_than_the_training_one():
    Path("old.svmlight").write_text("".join(f"{row % 2} {row % 2 + 1}:{row + 1} 5:1\n" for row in range(20)))
    run("train old.svmlight -o m --measure cosine")
    run("cluster old.svmlight -k 2 --save c")
    for rows in "0 1:3\n0 2:3\n", "0 1:3 9:1\n0 2:3\n":
        Path("new.svmlight").write_text(rows)
        assert table("predict m new.svmlight")["prediction"].to_list() == ["0", "1"]
        assert table("predict c new.svmlight")["prediction"].n_unique() == 2


def test_models_saved_from_python():
    tk.save(make_pipeline(tk.Vectorizer(), tk.KNNClassifier(3, "euclidean")).fit(TEXTS, [1, 2, 3] * 20), "m")
    assert table("predict m new.csv --text note")["prediction"].to_list() == ["1", "2", "3", None, None]
    tk.save(tk.KMeans(3).fit(TEXTS), "m")
    assert table("predict m new.csv --text note")["prediction"].n_unique() == 4
    tk.save(tk.Vectorizer().fit(TEXTS), "m")
    assert "predicts nothing" in refusal("predict m new.csv")
    tk.save(tk.KMeans(), "m")
    assert "is not fitted" in refusal("predict m new.csv")


def test_a_users_measure_must_be_named():
    command = ["predict", str(FIXTURES / "v1" / "knn-user.textkin"), "-"]
    assert "supply that class, with --measure" in refusal(command)
    assert table([*command, "--measure", "stored_models:Overlap"], QUERIES[0])["prediction"][0] == "007"


def test_every_clusterer_has_a_method_name():
    exported = [getattr(tk, name) for name in tk.__all__]
    clusterers = {
        kind.__name__ for kind in exported if isinstance(kind, type) and issubclass(kind, ClusterMixin)
    }
    assert clusterers - {learner.kind.__name__ for learner in LEARNERS.values()} <= {"AutoClusterer"}


@pytest.mark.parametrize("method", ["auto", *(n for n, one in LEARNERS.items() if one.task == "cluster")])
def test_every_method_clusters_names_and_saves(method):
    write("topics.csv", note=[*TEXTS, ""], other=["x"] * 61)
    found = table(f"cluster topics.csv --method {method} --save m")
    assert found.columns == ["id", "cluster", "name", "score"] + ["subcluster", "subname"] * (
        method == "auto"
    )
    assert found.row(-1)[:4] == ("61", "-1", None, None)
    assert tk.clustering_scores(LABELS, found["cluster"][:-1].to_list())["purity"] > 0.9
    row = found.filter(pl.col("cluster") != "-1").row(0, named=True)
    assert row["name"].split(",")[0].split()[0] in TOPICS[LABELS[int(row["id"]) - 1]]
    again = table("predict m topics.csv --explain").rename({"prediction": "cluster"})
    assert again.select(found.columns).row(int(row["id"]) - 1, named=True) == row


def test_a_score_is_the_cosine_to_the_clusters_centre(monkeypatch):
    monkeypatch.setattr(base, "_CENTRES_AT_ONCE", 2)
    result = run("cluster old.csv -k 5 --measure cosine -o out.parquet --keep-columns")
    found = pl.read_parquet("out.parquet")
    rows, labels = (
        tk.Vectorizer(stop_words="auto", stem="auto").fit_transform(TEXTS).toarray(),
        found["cluster"],
    )
    centres = np.array([rows[labels == label].mean(axis=0) for label in labels])
    expected = (rows * centres).sum(axis=1) / np.linalg.norm(centres, axis=1)
    np.testing.assert_allclose(found["score"], expected, atol=1e-5)
    assert found["note"].to_list() == TEXTS
    assert len(re.findall(r"Cluster \d \(\d+ documents?\): \w", result.stderr)) == 5


def test_clustering_by_default_imports_no_scikit_learn():
    code = "import sys; from textkin.cli import main; main(standalone_mode=False); sys.exit('sklearn' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, "cluster", "old.csv", "--seed", "3"])
    assert (
        pl.read_csv(printed)["cluster"].to_list()
        == tk.AutoClusterer(random_state=3).fit(TEXTS).labels_.tolist()
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train old.csv -o old.csv", "will not overwrite"),
        ("train absent.csv -o nowhere/m", "no folder"),
        ("train new.csv -o m", "--label"),
        ("train old.csv -o m --label id --text note", "different label"),
        ("train old.csv -o m --learner kmeans", "choose from"),
        ("train old.csv -o m --learner svm --measure dice", "takes no measure"),
        ("train old.csv -o m --learner knn(k=3)", "n_neighbors"),
        ("train old.csv -o m --measure dice --embed", "default blend"),
        ("predict model.csv new.csv -o model.csv", "will not overwrite"),
        ("predict model.csv new.csv -o new.csv", "will not overwrite"),
        ("predict old.csv new.csv", "not a textkin model"),
        ("predict model.csv new.csv --min-confidence 80", "from 0 to 1"),
        ("cluster absent.csv -o out.txt", "cannot tell the format"),
        ("cluster old.csv --save old.csv", "will not overwrite"),
        ("cluster old.csv --save out.csv -o ./out.csv", "both name"),
        ("cluster old.csv --method dbscan -k 3", "leave out -k"),
        ("cluster old.csv --method auto --measure dice", "takes no measure"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(command, message):
    Path("model.csv").write_bytes((FIXTURES / "v1" / "rocchio.textkin").read_bytes())
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refusal(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["train old.csv -o new.csv", "cluster old.csv --save new.csv"])
def test_a_model_does_not_replace_a_table(command):
    before = Path("new.csv").read_bytes()
    assert "this writes a model" in refusal(command)
    assert Path("new.csv").read_bytes() == before


@pytest.mark.parametrize("command", ["train gaps.csv -o m", "compare gaps.csv --measure cosine"])
def test_empty_texts_are_counted_beside_a_score(command):
    write("gaps.csv", text=["", " ", *TEXTS[2:]], label=LABELS)
    assert re.search("can only be guessed.*: 2 of 60", run(f"{command} --learner knn").stderr)
