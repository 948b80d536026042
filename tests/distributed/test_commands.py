"""--scheduler, folders in and out, and what is refused."""

import socket
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.feature_extraction.text import TfidfVectorizer

import textkin as tk
from textkin.cli import main
from textkin.distributed import connect, workers


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def on_cluster(client):
    return "--scheduler", client.scheduler.address


def assert_same_table(on_cluster, tmp_path, *command):
    """On one machine, on the cluster, and written by the workers."""
    here, there, parts = tmp_path / "here.parquet", tmp_path / "there.parquet", tmp_path / "parts"
    for output in (("-o", here), ("-o", there, *on_cluster), ("-o", f"{parts}/", *on_cluster)):
        result = run(*command, *output)
        assert result.exit_code == 0, result.output
    assert pl.read_parquet(there).equals(pl.read_parquet(here))
    assert pl.read_parquet(parts).equals(pl.read_parquet(here))
    assert not list(tmp_path.rglob(".*"))


def test_similar(on_cluster, folder, tmp_path):
    assert_same_table(on_cluster, tmp_path, "similar", folder, "-k", 3)


def test_similar_from_a_file_to_a_folder(on_cluster, folder, tmp_path):
    assert_same_table(on_cluster, tmp_path, "similar", folder / "3.parquet", "--to", folder)


def test_cluster_then_predict(on_cluster, folder, tmp_path):
    model, second = tmp_path / "model", tmp_path / "second"
    method = "--method", "kmeans(n_init=1)", "-k", 3
    assert_same_table(on_cluster, tmp_path, "cluster", folder, *method, "--save", model)
    second.mkdir()
    assert_same_table(on_cluster, second, "predict", model, folder, "--explain", "--min-confidence", 0.5)


def test_compare(on_cluster, folder):
    command = "compare", folder, "--measure", "cosine", "--learner", "rocchio", "--folds", 2
    here, there = run(*command), run(*command, *on_cluster)
    tables = [pl.read_csv(result.stdout_bytes).drop("seconds") for result in (here, there)]
    assert tables[0].equals(tables[1])
    assert "Language: english" in there.stderr


@pytest.mark.parametrize("id_column", ["id", "Ticket ID", "other"])
def test_an_untidy_folder_gives_the_rows_of_read(client, tmp_path, id_column):
    (tmp_path / "later").mkdir()
    pl.DataFrame({id_column: [1, 2], "Body": ["red apple", None]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({id_column: [" 2", None], "body": ["red pear", "plum"]}).write_parquet(
        tmp_path / "b.parquet"
    )
    pl.DataFrame({"note": ["x"]}).write_parquet(tmp_path / "later" / "c.parquet")
    (tmp_path / "damaged.parquet").write_bytes(b"PAR1 and no more")
    (tmp_path / "README.md").write_text("Exported on Monday.")
    expected = tk.read(tmp_path, text="body")
    with connect(client) as connected:
        docs = tk.ParquetFolder(tmp_path, "body").open_on(connected)
        assert docs.ids.to_list() == expected.ids
        assert [text for part in connected.results(docs.map(list)) for text in part] == expected.texts


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["cluster", "-k", 3], "only --method kmeans"),
        (["cluster", "--method", "kmeans"], "give -k"),
        (["cluster", "--measure", "manhattan", "-k", 3], "cannot be merged"),
        (["similar", "--measure", "phrase"], "not fitted from tallies"),
        (["similar", "--keep-columns"], "leave out --keep-columns"),
        (["similar", "--text", "nothing"], "no column 'nothing'"),
        (["similar", "-o", "{folder}/"], "not an empty folder"),
        (["similar", "-o", "{folder}/new/"], "part of the input"),
    ],
)
def test_refused_commands(on_cluster, folder, arguments, reason):
    result = run(*(str(argument).format(folder=folder) for argument in arguments), folder, *on_cluster)
    assert result.exit_code == 1
    assert reason in result.stderr.splitlines()[-1]


def test_refused_calls(client, texts, folder):
    for call, reason in [
        (lambda: tk.nearest(texts, vectorizer=TfidfVectorizer(), client=client), "TfidfVectorizer cannot"),
        (lambda: tk.nearest(texts, [[1.0]], client=client), "these are a matrix"),
        (lambda: tk.Vectorizer().fit([[1, 2]], client=client), "only texts"),
        (lambda: tk.nearest(tk.ParquetFolder(folder)), "with client="),
        (lambda: tk.nearest(tk.ParquetFolder(folder / "none"), client=client), "not a folder of Parquet"),
        (lambda: tk.nearest(texts, client=""), "expected a scheduler's address"),
    ]:
        with pytest.raises(tk.InputError, match=reason):
            call()


def test_a_failed_job_leaves_no_folder(on_cluster, folder, tmp_path):
    tk.save(tk.KNNClassifier().fit([[1, 0], [0, 1]], ["a", "b"]), tmp_path / "model")
    result = run("predict", tmp_path / "model", folder, "-o", f"{tmp_path}/out/", *on_cluster)
    assert "these are texts" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_wrong_address_gets_one_line(folder, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))  # ours, and not listening
        result = run("similar", folder, "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: no Dask scheduler answers at")
    assert result.stderr.count("\n") == 1


def test_without_dask_the_message_names_the_extra(texts, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(tk.InputError, match=r'pip install "\.\[dask\]"'):
        tk.nearest(texts, client=object())


def test_nothing_imports_dask_unasked():
    code = (
        "import sys, textkin as tk, textkin.cli; [getattr(tk, name) for name in tk.__all__];"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
