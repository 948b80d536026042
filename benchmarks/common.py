"""What the benchmark scripts share. The corpora live in ../shared/data, beside the checkout."""

import time
from pathlib import Path

import polars as pl

DATA = Path(__file__).parents[2] / "shared" / "data"
THREADS = 2


def texts_of(corpus):
    return pl.read_parquet(DATA / f"{corpus}.parquet")["text"].to_list()


def fastest(call, repeats=3):
    """The best of several runs, which leaves out compilation and the noise of a shared machine."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def print_header(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def print_row(*cells):
    print(
        f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in cells)} |",
        flush=True,
    )
