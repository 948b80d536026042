import io
import shlex
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner
from oracles import random_counts
from sklearn.datasets import dump_svmlight_file
from texts import LABELS, TEXTS

import textkin as tk
from textkin.cli import main

QUICK = ["--measure", "cosine", "--learner", "knn"]


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def table_of(result):
    assert result.exit_code == 0, result.stderr
    return pl.read_csv(io.StringIO(result.stdout))


@pytest.fixture
def data(tmp_path):
    pl.DataFrame({"Body": TEXTS, "Queue": LABELS, "Part": ["train", "test"] * 30}).write_csv(
        tmp_path / "data.csv"
    )
    return tmp_path / "data.csv"


def test_the_sample_needs_no_file():
    result = run("compare", *QUICK)
    assert table_of(result)["accuracy"][0] > 0.6
    assert "built-in sample" in result.stderr and "cosine with knn" in result.stderr


def test_the_command_is_the_library_call(data):
    table = table_of(
        run("compare", data, "--label", "queue", "--split", "part", "--measure", "smtp(penalty=0.3)")
    )
    study = tk.compare(TEXTS, LABELS, split=["train", "test"] * 30, measures=tk.measures.SMTP(0.3))
    assert (
        table.select("learner", "measure", "low").rows()
        == study.table.select("learner", "measure", "low").rows()
    )


def test_svmlight_in_and_parquet_out(tmp_path):
    dump_svmlight_file(random_counts(0), [0, 1] * 20, str(tmp_path / "data.svmlight"))
    run("compare", tmp_path / "data.svmlight", "--weighting", "tfidf", *QUICK, "-o", tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet")["verdict"].to_list() == ["best"]


def test_the_winner_can_be_saved_for_predict(data, tmp_path):
    run("compare", data, "--label", "queue", "--measure", "cosine", "--save", tmp_path / "best.textkin")
    assert table_of(run("predict", tmp_path / "best.textkin", data))["prediction"].to_list() == LABELS


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "empty"),
        ("text,label\n", [], "no rows"),
        (None, ["--label", "topic"], "topic"),
        (None, ["--label", "queue", "--split", "fold"], "fold"),
        (None, ["--label", "queue", "--measure", "smtp(lam=1)"], "its settings: penalty"),
        (None, ["--label", "queue", "--measure", "nowhere:Mine"], "cannot load"),
        ("text,label\n" + "".join(f"{text},a\n" for text in TEXTS), [], "only one class"),
        ("0 1:1\n1 2:nan\n0 1:2\n", ["--format", "svmlight"], "nan"),
    ],
)
def test_bad_input_gets_one_line(data, content, arguments, message):
    if content is not None:
        data.write_text(content)
    result = run("compare", data, *arguments)
    assert result.exit_code == 1 and not result.stdout
    assert (
        result.stderr.splitlines()[-1].startswith("Error: ")
        and message in result.stderr.splitlines()[-1].lower()
    )


@pytest.mark.parametrize(
    ("arguments", "command"),
    [
        ("--learner auto --task classify", "train"),
        ("--learner knn --measure smtp --ignore 'the help desk'", "train"),
        ("--learner svm", "train"),
        ("--learner auto --task cluster", "cluster"),
        ("--learner kmeans --measure smtp", "cluster"),
        ("--learner dbscan --measure cosine", "cluster"),
        ("--task search --measure bm25", "similar"),
        ("--learner knn --measure smtp --weighting tfidf", "compare"),
        ("--learner svm --save kept.textkin", "predict"),
    ],
)
def test_the_last_line_is_a_command_that_works(tmp_path, monkeypatch, arguments, command):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"The $ubject": TEXTS, "It's queue": LABELS}).write_csv("my (new) tickets.csv")
    (tmp_path / "model.textkin").write_text("mine")
    reading = "my (new) tickets.csv", "--text", "The $ubject", "--label", "It's queue"
    result = run("compare", *reading, "--folds", 2, *shlex.split(arguments))
    words = shlex.split(result.stderr.splitlines()[-1].removeprefix("Next: "))
    assert words[:2] == ["textkin", command]
    assert (again := run(*words[1:])).exit_code == 0, again.stderr
    assert (tmp_path / "model.textkin").read_text() == "mine"


def test_a_terminal_shows_one_verdict_a_row(data, monkeypatch):
    monkeypatch.setattr(sys.modules["textkin.cli.compare"], "is_for_screen", lambda output: True)
    monkeypatch.setattr(
        sys.modules["textkin.cli.compare"], "write_result", lambda table, _: print(*table.columns)
    )
    result = run(
        "compare", data, "--label", "queue", "--measure", "cosine", "--task", "classify", "--folds", 2
    )
    assert result.stdout.split() == ["learner", "measure", "accuracy", "95%", "verdict", "tuned"]


def test_the_catalogue_lists_every_measure():
    assert table_of(run("measures"))["name"].to_list() == list(tk.measures.catalogue())


def test_axioms_are_tested_on_the_users_documents(data):
    table = table_of(run("measures", data, "--measure", "euclidean", "--measure", "cosine"))
    assert set(table.filter(holds=False)["measure"]) == {"cosine"}


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "textkin", *command.split(), "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported and not imported & {"numpy", "numba", "sklearn", "polars", "scipy"}


def test_the_sample_does_not_stand_in_for_a_forgotten_file():
    result = run("compare", "--label", "queue")
    assert result.exit_code == 2
    assert "--label needs DATA" in result.stderr
