"""Time all pairs at cosine 0.8 or more beside sparse_dot_topn: python benchmarks/pairs.py [CORPUS ...]"""

import sys
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from sparse_dot_topn import sp_matmul_topn

import textkin as tk

DATA = Path(__file__).parents[2] / "shared" / "data"
THREADS, THRESHOLD = 2, 0.8

print("| Corpus | Rows | textkin | sparse_dot_topn | Ratio |\n|---|---|---|---|---|")
for name in sys.argv[1:] or ["20ng", "banking77"]:
    rows = tk.Vectorizer(stop_words="english").fit_transform(
        pl.read_parquet(DATA / f"{name}.parquet")["text"]
    )
    narrow = sp.csr_matrix(rows, dtype=np.float32)
    jobs = (
        partial(tk.pairs, rows, THRESHOLD, n_jobs=THREADS),
        partial(sp_matmul_topn, narrow, narrow.T.tocsr(), 50, THRESHOLD, n_threads=THREADS),
    )
    ours, peer = (min(timeit.repeat(job, number=1, repeat=3)) for job in jobs)
    print(f"| {name} | {rows.shape[0]:,} | {ours:.3f} s | {peer:.3f} s | {peer / ours:.0f} |")
