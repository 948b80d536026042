import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import pytest
import xlsxwriter
from click.testing import CliRunner

import textkin as tk
from textkin.cli import main

TICKETS = str(Path(__file__).parents[2] / "examples" / "tickets.csv")
COMMANDS = [["similar", TICKETS], ["dedupe", TICKETS], ["explain", TICKETS, "00003", "00051"]]


def run(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return list(csv.DictReader(io.StringIO(result.stdout))), result


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.csv").write_text(
        "id,note,score\n01,red fox den,a\n02,,b\n03,red fox den,=1+1\n04,blue hen,d\n"
    )
    return "notes.csv"


def test_similar_is_nearest():
    rows, _ = run("similar", TICKETS, "-k", "2", "--measure", "smtp(penalty=0.1)")
    corpus = tk.read(TICKETS)
    indices, scores = tk.nearest(corpus, k=2, measure=tk.measures.SMTP(0.1))
    assert list(rows[0]) == ["id", "other_id", "rank", "score"]
    assert [(row["id"], row["rank"]) for row in rows] == [(id, rank) for id in corpus.ids for rank in "12"]
    assert [row["other_id"] for row in rows] == [corpus.ids[row] for row in indices.ravel()]
    assert [float(row["score"]) for row in rows] == pytest.approx(scores.ravel(), abs=1e-6)


def test_a_document_without_a_match_keeps_a_row(notes):
    rows, result = run("similar", notes, "--text", "note", "-k", "999999999999", "--keep-columns")
    assert [list(row.values()) for row in rows] == [
        ["01", "03", "1", "1.0", "red fox den", "a", "red fox den", "'=1+1"],
        ["02", "", "", "", "", "b", "", ""],
        ["03", "01", "1", "1.0", "red fox den", "'=1+1", "red fox den", "a"],
        ["04", "", "", "", "blue hen", "d", "", ""],
    ]
    assert "No match for 2 of 4" in result.stderr


def test_similar_to_another_file_and_to_a_query(notes):
    Path("animals.csv").write_text("key,about\nk1,blue hen\nk2,red fox\n")
    rows, _ = run(
        "similar", notes, "--text", "note", "--to", "animals.csv", "--to-text", "about", "--to-id", "key"
    )
    assert [row["other_id"] for row in rows] == ["k2", "", "k2", "k1"]
    assert float(rows[0]["score"]) < 1  # "den" is unknown there, but counts
    rows, _ = run("similar", notes, "--text", "note", "--query", "hen", "--keep-columns")
    assert [(row["id"], row["other_id"], row["other_note"]) for row in rows] == [("query", "04", "blue hen")]


def test_dedupe_has_a_row_per_document(notes):
    rows, result = run("dedupe", notes, "--text", "note", "--keep-columns")
    assert list(rows[0]) == [
        "id",
        "duplicate_of",
        "score",
        "near_copy_of",
        "difference",
        "note",
        "input_score",
    ]
    assert [(row["id"], row["duplicate_of"]) for row in rows] == [
        ("01", ""),
        ("02", ""),
        ("03", "01"),
        ("04", ""),
    ]
    assert "Duplicates: 1 of 4 documents. Near copies: 0." in result.stderr


def test_explain(notes):
    rows, _ = run("explain", TICKETS, "00003", "00051")
    assert {row["term"] for row in rows} == {"asked", "reset", "password", "email"}
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)
    rows, result = run("explain", notes, "01", "04", "--text", "note")
    assert not rows and "no term is shared" in result.stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("output", [TICKETS, "result.doc", "no/such/folder.csv"])
def test_the_output_is_checked_first(command, output):
    _, result = run(*command, "-o", output)
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ")  # before any remark of the reader


@pytest.mark.parametrize(
    "options", [["--to", TICKETS, "--query", "x"], ["--to-text", "body"], ["--to", TICKETS, "-o", TICKETS]]
)
def test_similar_refuses_contradictions(notes, options):
    assert run("similar", notes, *options)[1].exit_code == 1


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_closed_pipe_is_quiet_and_scikit_learn_stays_unloaded(command):
    reading, writing = os.pipe()
    os.close(reading)
    arguments = [sys.executable, "-X", "importtime", "-m", "textkin", *command]
    said = subprocess.run(arguments, stdout=writing, stderr=subprocess.PIPE, text=True).stderr
    os.close(writing)
    assert "Took text from" in said
    assert not any(word in said for word in ("Traceback", "Error", "Broken", "sklearn"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on file size")
@pytest.mark.parametrize("name", [None, "t.parquet", "t.xlsx"])
def test_running_out_of_room_is_one_line_and_leaves_the_old_file(tmp_path, name):
    (path := tmp_path / (name or "piped")).write_text("old")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3, 3))"
    program = f"{limit}; from textkin.cli import run; run()"
    run("dedupe", TICKETS)  # Compiling needs room too.
    with path.open("a") as stdout:
        command = [sys.executable, "-B", "-c", program, "dedupe", TICKETS, *(["-o", path] if name else [])]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    assert "Traceback" not in result.stderr
    assert result.returncode and "too large" in result.stderr.partition("Error: ")[2]
    assert (os.listdir(tmp_path), path.read_text()) == ([path.name], "old")


@pytest.mark.parametrize("measure", [":", "a:b:c", "smtp(penalty={[]})"])
def test_a_garbled_measure_is_refused(measure):
    assert "Error: " in run("similar", TICKETS, "--measure", measure)[1].stderr


def test_similar_to_another_sheet(notes):
    with xlsxwriter.Workbook("book.xlsx") as book:
        book.add_worksheet("New").write_column(0, 0, ["text", "red fox", "blue hen", "grey owl"])
        book.add_worksheet("Old").write_column(0, 0, ["text", "blue hen", "red fox"])
    rows, _ = run("similar", "book.xlsx", "--sheet", "New", "--to", "book.xlsx", "--to-sheet", "Old")
    assert [row["other_id"] for row in rows] == ["2", "1", ""]


@pytest.mark.parametrize(("measure", "threshold"), [("cosine", 0.3), ("bm25", 9), ("euclidean", 1.2)])
@pytest.mark.parametrize("k", [None, 2])
def test_a_threshold_keeps_the_matches_that_reach_it(measure, threshold, k):
    corpus, sign = tk.read(TICKETS), -1 if measure == "euclidean" else 1
    expected = []
    for row, scores in enumerate(sign * tk.pairwise(corpus, measure=measure).round(9)):
        close = [
            other
            for other in (-scores).argsort(kind="stable")
            if other != row and scores[other] >= sign * threshold
        ]
        expected += [
            (corpus.ids[row], corpus.ids[other], rank) for rank, other in enumerate(close[:k], 1)
        ] or [(corpus.ids[row], None, None)]
    assert tk.similar(TICKETS, k=k, threshold=threshold, measure=measure).drop("score").rows() == expected


def test_each_query_is_answered():
    rows, result = run(
        "similar", TICKETS, "-k", "1", "--query", "parcel", "--query", "zzz", "--query", "password"
    )
    assert [(row["query"], row["query"] in row["other_text"]) for row in rows] == [
        ("parcel", True),
        ("zzz", False),
        ("password", True),
    ]
    assert "query 2 shares no term" in result.stderr
