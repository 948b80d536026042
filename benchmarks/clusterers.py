"""Time the clusterers beside their peers: python benchmarks/clusterers.py [hac] [dbscan] [shc]

With the argument `defaults`, show instead how each does untuned under every vector measure.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
from common import DATA
from sklearn.cluster import DBSCAN
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.pairwise import cosine_distances

import textkin as tk
from textkin.measures.space import fit_points

THREADS, EPS = 2, 0.6
MEASURES = [
    *["cosine", "dice", "euclidean", "fuzzy", "it-sim", "jaccard", "jensen-shannon", "manhattan"],
    *["pairwise-adaptive", "pearson", "smtp", "tanimoto"],
]
UNTUNED_CORPORA, SAMPLE = ["20ng", "bbc", "banking77", "thucnews-titles"], 600


def our_hac(rows):
    return tk.Agglomerative(20, n_jobs=THREADS).fit(rows).linkage_matrix_[:, 2]


def peer_hac(rows):
    import fastcluster
    from scipy.spatial.distance import squareform

    condensed = squareform(cosine_distances(rows), checks=False)
    return fastcluster.linkage(condensed, "average", preserve_input=False)[:, 2]


def our_dbscan(rows):
    return tk.DBSCAN(EPS, n_jobs=THREADS).fit_predict(rows)


def peer_dbscan(rows):
    return DBSCAN(EPS, metric="cosine").fit_predict(rows)  # with n_jobs=2 it is slower


def our_shc(texts):
    tk.SHC(n_jobs=THREADS).fit(texts)


def top_ten(texts):
    tk.nearest(texts, k=10, n_jobs=THREADS)


JOBS = {
    "hac": ("average-link HAC", our_hac, "scikit-learn's distances, then fastcluster", peer_hac),
    "dbscan": (f"DBSCAN, eps = {EPS}", our_dbscan, "scikit-learn", peer_dbscan),
    "shc": ("one SHC pass, from text", our_shc, "textkin's cosine top 10, from text", top_ten),
}


def measure(job):
    """Seconds, this process's peak gigabytes, and the result. A small run first loads the compiled code."""
    docs = pl.read_parquet(DATA / "20ng.parquet")["text"].to_list()
    if job not in (our_shc, top_ten):
        docs = tk.Vectorizer(stop_words="english").fit_transform(docs)
    job(docs[: 9000 if job is our_hac else 500])  # small trees take another kernel
    started = time.perf_counter()
    result = job(docs)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, result


def speed(names):
    print("| Job on 20ng | Seconds | GB | Against | Seconds | GB | Speed-up |\n|---|--:|--:|---|--:|--:|--:|")
    for title, ours, against, peer in map(JOBS.get, names):
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
            (seconds, size, result), (peer_seconds, peer_size, expected) = fresh.map(measure, [ours, peer])
        figures = f"{seconds:.2f} | {size:.2f} | {against} | {peer_seconds:.2f} | {peer_size:.2f}"
        print(f"| {title} | {figures} | {peer_seconds / seconds:.2g}x |", flush=True)
        if expected is not None:
            np.testing.assert_allclose(result, expected, atol=1e-5)


def defaults():
    clusterers = [tk.Agglomerative(), tk.DBSCAN(), tk.SNN(), tk.SNN(variant="jarvis-patrick"), tk.SHC()]
    results = {clusterer: [] for clusterer in [*clusterers, tk.Consensus()]}
    for corpus in UNTUNED_CORPORA:
        table = pl.read_parquet(DATA / f"{corpus}.parquet").sample(SAMPLE, seed=0, shuffle=True)
        for name in MEASURES:
            points = fit_points(table["text"], name)
            for clusterer, rows in results.items():
                labels = clusterer.fit_predict(points)
                sizes = np.bincount(labels + 1, minlength=2) / SAMPLE
                nmi = normalized_mutual_info_score(table["label"], labels)
                rows.append([labels.max() + 1, sizes[1:].max(), sizes[0], nmi])
    print("| Untuned | Clusters | Largest cluster | Noise | NMI |\n|---|--:|--:|--:|--:|")
    for clusterer, rows in results.items():
        spreads = zip(np.quantile(rows, [0.5, 0, 1], axis=0).T, [".0f", ".0%", ".0%", ".2f"], strict=True)
        cells = [f"{median:{form}} ({low:{form}} to {high:{form}})" for (median, low, high), form in spreads]
        print(f"| `{clusterer}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    defaults() if sys.argv[1:] == ["defaults"] else speed(sys.argv[1:] or JOBS)
