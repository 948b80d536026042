"""What passes through comes back as it went in."""

import json
import logging
import random
import tempfile
from pathlib import Path

import openpyxl
import polars as pl
import pytest

import textkin as tk
from textkin.corpus import keep_columns, passing_through, write_table, xlsx
from textkin.runtime.interrupts import drafts

SAMPLES = Path(__file__).parent / "samples"
RECORDS = [
    {"id": 570306133677760513, "text": "half \ud83d", "at": [40.7, -73.9], "user": {"name": "ann", "n": {}}},
    {"id": 2, "text": "second", "at": [1, "a", {"b": None}], "user": None, "a.b": 1, "score": 1.5},
    {"id": 3, "text": "third", "at": 7, "score": "n/a", "big": 10**30, "none": {}},
]


def pass_through(source, out, cells=True):
    """As a command does it, with each row a duplicate of the first."""
    with passing_through(out, cells):
        corpus = tk.read(source)
        result = pl.DataFrame({"id": corpus.ids}).with_columns(duplicate_of=pl.first("id"), score=None)
        write_table(keep_columns(result, corpus) if cells else result, out)
    return out


def json_lines(path):
    return list(map(json.loads, path.read_text().splitlines()))


def shown(path):
    rows = openpyxl.load_workbook(path, data_only=True).active.iter_cols()
    return {top.value: [(c.value, c.data_type, c.number_format) for c in cells] for top, *cells in rows}


def test_json_values(save, tmp_path):
    source = save("t.jsonl", "\n".join(map(json.dumps, RECORDS)))
    renamed = [{key.replace("score", "input_score"): value for key, value in r.items()} for r in RECORDS]
    result = {"duplicate_of": RECORDS[0]["id"], "score": None}
    assert json_lines(pass_through(source, tmp_path / "out.jsonl")) == [row | result for row in renamed]
    ids = json_lines(pass_through(source, tmp_path / "out.jsonl", cells=False))
    assert ids == [{"id": row["id"]} | result for row in RECORDS]


def test_a_column_called_input_something_is_not_a_renamed_one(save, tmp_path):
    record = {"id": 1, "input_id": 2, "text": "a", "input_text": 3, "score": 4, "input_score": 5}
    source, expected = save("t.jsonl", json.dumps(record)), record | {"score": None, "input_score_2": 4}
    assert json_lines(pass_through(source, tmp_path / "out.jsonl")) == [expected | {"duplicate_of": 1}]
    cells = shown(pass_through(source, tmp_path / "out.xlsx"))
    assert {name: cells[name][0][0] for name in expected} == expected


def test_a_second_row_under_a_prefix(save, tmp_path):
    with passing_through(out := tmp_path / "out.jsonl"):
        columns = tk.read(save("t.jsonl", "\n".join(map(json.dumps, RECORDS)))).columns
        write_table(columns[0].hstack(columns[1].rename("other_{}".format)), out)
    assert json_lines(out) == [RECORDS[0] | {f"other_{key}": value for key, value in RECORDS[1].items()}]


def test_rows_without_a_result(save, tmp_path):
    first, second = (save(f"{n}.jsonl", json.dumps(RECORDS[n])) for n in (1, 2))
    with passing_through(out := tmp_path / "out.jsonl"):
        write_table(tk.read([first, second]).columns.drop("file"), out)
    assert json_lines(out) == RECORDS[1:]


@pytest.mark.parametrize(("ids", "written"), [(["007", "8"], ["007", "8"]), ([7, 7], ["7", "7#2"])])
def test_ids_that_are_not_integers_stay_text(ids, written, tmp_path):
    out = pass_through({"id": ids, "text": ["a", "b"]}, tmp_path / "out.jsonl", cells=False)
    assert [row["id"] for row in json_lines(out)] == written


@pytest.mark.parametrize("name", ["types.xlsx", "error-cells.xlsx"])
def test_each_cell_of_a_sheet_shows_as_it_did(name, tmp_path):
    before, after = shown(SAMPLES / name), shown(pass_through(SAMPLES / name, tmp_path / "out.xlsx"))
    assert after.pop("duplicate_of")[0] == before["id"][0]
    assert after.pop("score") and after == before


def test_formats_follow_their_cells_past_titles_and_blank_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [[None, "Refunds"], [], [None, "text", "sum"], [None, "first", 5], [], [None, "second", 5]]:
        book.active.append(row)
    book.active["C4"].number_format, book.active["C6"].number_format = '"$"0', '0 "kr"'
    book.save(tmp_path / "t.xlsx")
    out = pass_through(tmp_path / "t.xlsx", tmp_path / "out.xlsx")
    assert shown(out)["sum"] == [(5, "n", '"$"0'), (5, "n", '0 "kr"')]


def test_an_error_value_is_no_label():
    corpus = tk.read(SAMPLES / "error-cells.xlsx")
    assert (corpus.labels[1], corpus.column("label")[1]) == (None, "#N/A")


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_own_csv_reads_back_unchanged(name, tmp_path, both_parsers, caplog):
    rng = random.Random(0)
    texts = ["".join(rng.choices(["'", "'", "=", "-", "@", "1", " ", "a"], k=4)) for _ in range(500)]
    frame = pl.DataFrame({"id": list(map(str, range(500))), "text": texts, "=sum": "@ops"})
    with caplog.at_level(logging.INFO, "textkin"):
        write_table(frame, tmp_path / name)
    assert caplog.text.count("Put an apostrophe before") == 1
    assert tk.read(tmp_path / name).columns.equals(frame)


def test_an_apostrophe_that_textkin_would_not_add_stays(save):
    assert tk.read(save("t.csv", "id,text\n1,'tis\n2,'-5\n3,'@ops\n")).texts == ["'tis", "'-5", "@ops"]


def test_every_temporary_file_of_a_workbook_is_known_to_an_abrupt_exit(tmp_path, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    unknown = []
    monkeypatch.setattr(xlsx, "_write_cell", lambda *_: unknown.append(set(scratch.iterdir()) - drafts))
    write_table(pl.DataFrame({"text": ["private"]}), tmp_path / "t.xlsx")
    assert (unknown, list(scratch.iterdir()), drafts) == ([set(), set()], [], set())
