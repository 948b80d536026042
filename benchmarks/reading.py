"""Time `tk.read` on short and long texts, saved in each table format."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from common import DATA, fastest, print_header, print_row

import textkin as tk
from textkin.corpus import write_table

SHEET_ROWS = 30_000

print_header("Corpus", "Format", "Rows", "Seconds")
for corpus, copies in (("banking77", 20), ("20news-raw", 1)):
    frame = pl.concat([pl.read_parquet(DATA / f"{corpus}.parquet", columns=["text", "label"])] * copies)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "jsonl", "parquet", "xlsx"):
            rows = frame.head(SHEET_ROWS) if suffix == "xlsx" else frame
            write_table(rows.with_row_index("id"), path := Path(folder, f"corpus.{suffix}"))
            print_row(corpus, suffix, rows.height, fastest(partial(tk.read, path)))
