import datetime
import decimal
import io
import os
import random
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import textkin as tk
from textkin.corpus import limits, pieces, write_table
from textkin.corpus.reader import read_batches

TYPED = pl.DataFrame(
    {
        "text": ["my card is lost", None, "café"] * 7,
        "labels": [["a", "b"], [], None] * 7,
        "queue": pl.Series(["x", "y", "x"] * 7, dtype=pl.Categorical),
        "level": pl.Series(["low", "high", None] * 7, dtype=pl.Enum(["low", "high"])),
        "opened": [datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)] * 21,
        "cost": [decimal.Decimal("2.50")] * 21,
        "*": ["a", "b", "c"] * 7,
        "user": [{"name": "a", "age": 3}] * 21,
    }
)


@pytest.fixture(params=["whole", "in batches"])
def read(request, monkeypatch):
    def in_batches(path):
        with pieces.Spool(spills=True) as spool:
            return read_batches(spool, path).whole()

    monkeypatch.setattr(pieces, "HELD_BYTES", 2000)
    return tk.read if request.param == "whole" else in_batches


@pytest.mark.parametrize("frame", [TYPED, TYPED.with_columns(wide=pl.lit(1, pl.Int128))])
def test_column_types_are_kept(frame, read, tmp_path):
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=10)
    assert_frame_equal(read(tmp_path / "t.parquet").columns, frame)


def test_pandas_is_not_imported(tmp_path):
    TYPED.write_parquet(tmp_path / "t.parquet")
    code = "import sys, textkin; textkin.read(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "t.parquet"], check=True)


def test_a_file_without_rows_is_said_to_be_empty(read, tmp_path):
    TYPED.clear().write_parquet(tmp_path / "t.parquet")
    with pytest.raises(tk.InputError, match=r"no (rows|documents)"):
        read(tmp_path / "t.parquet")


SHARED_TEXT = pa.DictionaryArray.from_arrays(np.zeros(2000, np.int32), ["word " * 2000])
EXPANDING = {
    "rows": pa.nulls(200_000),
    "items": pa.ListArray.from_arrays([0, 10**6], np.zeros(10**6, np.int8)),
    "one text": pa.array(["word " * 10**6]),
    "a shared text": SHARED_TEXT,
    "a text shared by lists": pa.ListArray.from_arrays(np.arange(2001), SHARED_TEXT),
}


@pytest.mark.parametrize("name", EXPANDING)
def test_a_small_file_that_unpacks_hugely_is_refused(name, read, tmp_path, monkeypatch):
    table, path = pa.table({"text": EXPANDING[name]}), tmp_path / "t.parquet"
    pq.write_table(table, path, compression="zstd", store_schema=False, write_statistics=False)
    monkeypatch.setattr(limits, "PARQUET_FLOOR", 4_000_000)
    with pytest.raises(tk.InputError, match="unpacks to more than 4 MB"):
        read(path)


def test_damaged_files_give_a_corpus_or_one_line(read, save, capfd):
    TYPED.write_parquet(file := io.BytesIO(), compression="uncompressed")
    rng, n_read = random.Random(1), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 300))):
        data = bytearray(file.getvalue())
        for _ in range(2):
            data[rng.randrange(4, len(data))] = rng.randrange(256)
        try:
            corpus = read(save("t.parquet", data))
        except tk.InputError as error:
            assert "\n" not in str(error)
        else:
            n_read += 1
            assert len(corpus.texts) == len(corpus.ids) == corpus.columns.height
    assert n_read > 10
    assert "panicked" not in capfd.readouterr().err


@pytest.mark.parametrize(("name", "write"), [("t.feather", "write_ipc"), ("data", "write_ipc_stream")])
def test_arrow_files(name, write, read, tmp_path, save):
    getattr(TYPED, write)(tmp_path / name, compression="zstd")
    assert_frame_equal(read(tmp_path / name).columns, TYPED)
    with pytest.raises(tk.InputError, match="not a readable Arrow file"):
        read(save(name, (tmp_path / name).read_bytes()[:-200]))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "t.jsonl"])
@pytest.mark.parametrize("n_rows", [2, 50_000])
def test_a_full_disk_is_named(name, n_rows, tmp_path):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write_table(pl.DataFrame({"n": np.random.default_rng(0).random(n_rows)}), tmp_path / name)
