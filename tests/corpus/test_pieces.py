import io
import random

import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.cli import main
from textkin.corpus import pieces

N_ROWS = 300
WORDS = ["parcel", "late", "café", 'a "b"', "x,y", "two\nlines", "refund", "card"]
WRITERS = {"csv": "write_csv", "jsonl": "write_ndjson", "parquet": "write_parquet"}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "LARGE_BYTES", 0)
    monkeypatch.setattr(pieces, "_PIECE_BYTES", 2000)
    monkeypatch.setattr(pieces, "_PARQUET_ROWS", 64)


def saved(format, **columns):
    rng, file = random.Random(0), io.BytesIO()
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(9))) for _ in range(N_ROWS)]
    getattr(pl.DataFrame({**columns, "text": texts, "label": ["a", "b"] * 150}), WRITERS[format])(file)
    return file.getvalue()


def in_pieces(path, data):
    """Whether the file was read in pieces, having checked that this gave what `read` gives."""

    def answer(corpus):
        sizes.append(len(corpus))
        return pl.DataFrame({"id": corpus.ids, "text": corpus.texts})

    path.write_bytes(data)
    sizes = []
    if (found := pieces.map_pieces(answer, str(path), [], None, None)) is not None:
        assert max(sizes) < N_ROWS / 2
        assert_frame_equal(found, answer(tk.read(path)))
    return found is not None


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize(
    ("columns", "is_regular"),
    [
        ({}, True),
        ({"id": range(N_ROWS)}, True),
        ({"id": [f" {row % 200:03}" for row in range(N_ROWS)]}, True),
        ({"Ticket ID": range(N_ROWS)}, True),
        ({"Ticket ID": [row % 200 for row in range(N_ROWS)]}, False),
    ],
)
def test_pieces_give_the_ids_and_texts_of_the_whole(format, columns, is_regular, tmp_path):
    assert in_pieces(tmp_path / f"a.{format}", saved(format, **columns)) == is_regular


def test_a_csv_file_from_excel_and_a_tsv_file(tmp_path):
    assert in_pieces(tmp_path / "a.csv", saved("csv").decode().replace("\n", "\r\n").encode("utf-8-sig"))
    assert in_pieces(tmp_path / "a.tsv", b"label\ttext\n" + b"a\tmy parcel is late again\n" * N_ROWS)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_irregular_file_is_read_whole_or_alike(format, tmp_path):
    path, data, rng = tmp_path / f"a.{format}", saved(format, id=range(N_ROWS)), random.Random(1)
    assert not in_pieces(path, data.decode().encode("cp1252"))
    in_pieces(path, data.partition(b"\n")[2])
    for _ in range(60):
        at = rng.randrange(len(data))
        extra = rng.choice([b'"', b'""', b"\n", b"\r", b",", b"\xe9", b"\n\n", b"\nid,text,label\n", b".5"])
        in_pieces(path, data[:at] + extra + data[at:])


def test_predict_answers_the_same_in_pieces(tmp_path, monkeypatch):
    data, model = tmp_path / "a.csv", tmp_path / "a.textkin"
    data.write_bytes(saved("csv", id=range(N_ROWS)))
    corpus = tk.read(data)
    tk.save(tk.KNNClassifier().fit(corpus.texts, corpus.labels), model)
    arguments = ["predict", str(model), str(data), "--explain", "--min-confidence", "0.6"]
    with monkeypatch.context() as patch:
        patch.setattr("textkin.corpus.reader._load", None)
        streamed = CliRunner().invoke(main, arguments, catch_exceptions=False)
    monkeypatch.setattr(pieces, "LARGE_BYTES", 10**9)
    assert streamed.output == CliRunner().invoke(main, arguments).output
