"""Time whole commands beside the best short script of pandas, scikit-learn and sparse_dot_topn.

    python benchmarks/commands.py [--jobs similar dedupe cluster] [--sizes 200 all] [--repeats 3]

Each side reads the same CSV file, a seeded sample of the corpus, and writes a CSV file, on two threads.
The figure is the best of the repeats, after a run on a few rows has filled the caches.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

CORPUS = Path(__file__).parents[2] / "shared" / "data" / "reddit-selfposts.parquet"
THREADS = 2
N_CLUSTERS = 20

PREAMBLE = """
import sys
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
frame = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
ids = frame["id"].to_numpy()
vectorizer = TfidfVectorizer(stop_words="english", dtype=np.float32)
X = vectorizer.fit_transform(frame["text"])
"""
PEERS = {
    "similar": f"""
from sparse_dot_topn import sp_matmul_topn
S = sp_matmul_topn(X, X.T.tocsr(), top_n=11, sort=True, n_threads={THREADS}).tocoo()
table = pd.DataFrame({{"id": ids[S.row], "other_id": ids[S.col], "score": S.data}})[S.row != S.col]
table["rank"] = table.groupby("id").cumcount() + 1
table[table["rank"] <= 10].to_csv(sys.argv[2], index=False)
""",
    "dedupe": f"""
from sparse_dot_topn import sp_matmul_topn
S = sp_matmul_topn(X, X.T.tocsr(), top_n=20, threshold=0.9, sort=True, n_threads={THREADS}).tocoo()
found = {{}}
for row, other, score in zip(S.row.tolist(), S.col.tolist(), S.data.tolist()):
    if other < row and row not in found and other not in found:
        found[row] = ids[other], score
table = pd.DataFrame([found.get(row, (None, None)) for row in range(len(ids))], ids, ["duplicate_of", "score"])
table.to_csv(sys.argv[2], index_label="id")
""",
    "cluster": f"""
from sklearn.cluster import KMeans
model = KMeans({N_CLUSTERS}, random_state=0).fit(X)
terms = vectorizer.get_feature_names_out()
names = np.array([", ".join(terms[np.argsort(-centre)[:3]]) for centre in model.cluster_centers_])
table = pd.DataFrame({{"id": ids, "cluster": model.labels_, "name": names[model.labels_]}})
table.to_csv(sys.argv[2], index=False)
""",
}
OPTIONS = {"cluster": ["-k", str(N_CLUSTERS)]}


def seconds(arguments):
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], str(THREADS))
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | limits, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def time_both(job, frame, folder, repeats):
    data, result = str(folder / "data.csv"), str(folder / "result.csv")
    frame.write_csv(data)
    ours = ["-m", "textkin", job, data, "--jobs", str(THREADS), "-o", result, *OPTIONS.get(job, [])]
    peer = ["-c", PREAMBLE + PEERS[job], data, result]
    return [min(seconds(side) for _ in range(repeats)) for side in (ours, peer)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--sizes", nargs="+", default=["200", "all"], help="numbers of rows, or all")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--corpus", type=Path, default=CORPUS, help="a Parquet file with id and text")
    parser.add_argument("--titles", action="store_true", help="keep only the first line of each text")
    settings = parser.parse_args()
    corpus = pl.read_parquet(settings.corpus, columns=["id", "text"]).sample(fraction=1, shuffle=True, seed=0)
    if settings.titles:
        corpus = corpus.with_columns(pl.col("text").str.split("\n").list.first())
    print("| Job | Rows | textkin | Script | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for job in settings.jobs:
            time_both(job, corpus.head(200), Path(folder), 1)
            for size in settings.sizes:
                frame = corpus if size == "all" else corpus.head(int(size))
                ours, peer = time_both(job, frame, Path(folder), settings.repeats)
                print(
                    f"| {job} | {len(frame):,} | {ours:.2f} s | {peer:.2f} s | {peer / ours:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
