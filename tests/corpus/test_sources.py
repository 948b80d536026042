import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import textkin as tk
from textkin.corpus import check_output
from textkin.corpus.pieces import Spool
from textkin.corpus.reader import read_batches

TEXTS = ["my card is lost", None, "the parcel is late"]
READ = ["my card is lost", "", "the parcel is late"]
COLUMNS = {"Ticket ID": [7, 8, 9], "Body": TEXTS, "label": ["a", "b", None]}
TABLES = {
    "pandas": pd.DataFrame(COLUMNS, index=[5, 3, 3]),
    "pandas objects": pd.DataFrame(COLUMNS, dtype=object).assign(mixed=[1, "a", pd.NA]),
    "pandas index": pd.DataFrame(COLUMNS).set_index("Ticket ID"),
    "pandas types": pd.DataFrame(COLUMNS).astype({"label": "category"}).assign(bin=pd.cut([1, 2, 3], 2)),
    "polars": pl.DataFrame(COLUMNS),
    "lazy": pl.LazyFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "arrow batch": pa.record_batch(COLUMNS),
    "dict": COLUMNS,
    "records": pl.DataFrame(COLUMNS).to_dicts(),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_in_memory(kind):
    corpus = tk.read(TABLES[kind])
    assert (corpus.ids, corpus.texts, corpus.labels) == (["7", "8", "9"], READ, ["a", "b", None])


@pytest.mark.parametrize(
    "column",
    [
        TEXTS,
        tuple(TEXTS),
        iter(TEXTS),
        [TEXTS[0], float("nan"), TEXTS[2]],
        np.array(TEXTS),
        np.array(READ),
        pd.Series(TEXTS, index=[9, 4, 2], name="label"),
        pd.DataFrame({0: TEXTS}, index=[9, 4, 2]),
        pl.Series("id", TEXTS),
        pa.array(TEXTS),
        pa.chunked_array([TEXTS]),
    ],
)
def test_a_column_is_texts_numbered_by_position(column):
    corpus = tk.read(column)
    assert (corpus.ids, corpus.texts, corpus.labels) == (["1", "2", "3"], READ, None)


@pytest.mark.parametrize("data", [[], None, 3, b"bytes", {"a", "b"}, pd.DataFrame(), [None]])
def test_what_holds_no_documents_is_refused(data):
    with pytest.raises(tk.InputError, match="the data: "):
        tk.read(data)


def test_a_corpus_keeps_the_roles_that_are_not_named():
    corpus = tk.read(
        {"key": ["x", "y"], "a": ["one", "two"], "b": ["three", "four"], "c": [1, 2]}, "a", "c", "key"
    )
    assert tk.read(corpus) is corpus
    other = tk.read(corpus, text="b")
    assert (other.ids, other.texts, other.labels) == (["x", "y"], ["three", "four"], ["1", "2"])
    assert tk.read(corpus, label="b").texts == ["one", "two"]


def test_vectors_give_a_matrix(save):
    rows = [[0.5, 0.0], [0.0, 0.0], [1.0, -2.0]]
    frame = pl.DataFrame({"vector": [rows[0], None, rows[2]], "body": TEXTS})
    for data, text in [
        (frame, "vector"),
        (frame.cast({"vector": pl.Array(pl.Float32, 2)}), "vector"),
        (frame.to_pandas(), "vector"),
        (save("t.jsonl", frame.write_ndjson()), "vector"),
        (rows, None),
        (np.array(rows), None),
        (sparse.csr_array(rows), None),
    ]:
        corpus = tk.read(data, text)
        assert (corpus.texts, corpus.matrix.toarray().tolist(), corpus.ids) == (None, rows, ["1", "2", "3"])
    assert tk.read(tk.read(frame, "vector"), "body").texts == READ
    assert [part.matrix.shape for part in read_batches(Spool(), frame, "vector").cut(2)] == [(2, 2), (1, 2)]
    with pytest.raises(tk.InputError, match="the vector of '2' has 1 numbers, not 2"):
        tk.read([[1.0, 2.0], [1.0]])


@pytest.fixture
def files(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("jan/t.csv", "id,Body,queue\n1,my card is lost,cards\n2,it is late,post\n")
    save("feb/t.jsonl", '{"queue": "cards", "body": "no card yet", "id": 2}\n')


@pytest.mark.parametrize("kind", [str, Path])
def test_several_files_are_stacked_in_the_order_given(files, kind):
    corpus = tk.read([kind("jan/t.csv"), kind("feb/t.jsonl")])
    assert (corpus.ids, corpus.labels) == (["1", "2", "2#2"], None)
    assert corpus.columns.row(2) == ("2", "no card yet", "cards", "feb/t.jsonl")
    with pytest.raises(tk.InputError, match="will not overwrite"):
        check_output("feb/t.jsonl", [pd.DataFrame(COLUMNS), READ, [kind("jan/t.csv"), kind("feb/t.jsonl")]])


def test_standard_input_among_files(files, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,body\n3,from the pipe\n")))
    assert tk.read([Path("jan/t.csv"), Path("-")]).texts[2] == "from the pipe"


@pytest.mark.parametrize("paths", [["jan/t.csv", "feb/t.cvs"], ["jan", "fbe"], ["no a.csv", "no b.csv"]])
def test_a_mistyped_path_is_not_a_text(files, paths):
    with pytest.raises(tk.InputError, match="no such file"):
        tk.read(paths)


def test_a_text_that_happens_to_name_a_file_is_a_text(files):
    texts = ["jan", "see the attached invoice.pdf", "x" * 5000, "~a\0"]
    assert tk.read(texts).texts == texts


def test_a_file_without_the_text_column_is_refused(files, save):
    save("mar.csv", "id,comment\n5,where is my card\n")
    with pytest.raises(tk.InputError, match=r"mar\.csv has no column 'Body'"):
        tk.read(["jan/t.csv", "mar.csv"])


def test_several_folders_documents_and_matrices(files, save):
    for name in ("spam/1.txt", "ham/1.txt", "ham/2.md"):
        save(name, "some words\non two lines")
    for paths in (["spam", "ham"], ["spam/1.txt", "ham/1.txt", "ham/2.md"]):
        corpus = tk.read(paths)
        assert (corpus.ids, corpus.labels) == (
            ["spam/1.txt", "ham/1.txt", "ham/2.md"],
            ["spam", "ham", "ham"],
        )
    assert len(tk.read(["spam/1.txt", "ham/1.txt"])) == 4
    corpus = tk.read([save("a.svm", "x 0:1\n"), save("b.svm", "y 2:3\n")])
    assert (corpus.matrix.toarray().tolist(), corpus.labels) == ([[1, 0, 0], [0, 0, 3]], ["x", "y"])
