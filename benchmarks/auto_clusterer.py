"""NMI and time of AutoClusterer beside its peers: python benchmarks/auto_clusterer.py bbc re0 ...

Every method starts from the same texts or counts, and its time includes making its own features.
The peers need `pip install sib-clustering`.
"""

import argparse
import time
from functools import partial

import numpy as np
import polars as pl
from common import DATA, THREADS, print_header, print_row
from sklearn.cluster import KMeans
from sklearn.datasets import load_svmlight_file
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

import textkin as tk

CORPORA = ["bbc", "r8", "webkb", "20ng", "banking77", "classic", "hitech", "re0", "tr41", "wap"]


def read(corpus):
    if (path := DATA / f"{corpus}.parquet").exists():
        table = pl.read_parquet(path)
        return table["text"].to_list(), table["label"].to_numpy()
    return load_svmlight_file(str(DATA / "cluto" / f"{corpus}.svmlight.gz"), zero_based=True)


def counts(docs):
    if isinstance(docs, list):
        return CountVectorizer(stop_words="english", min_df=2).fit_transform(docs)
    return docs[:, docs.getnnz(axis=0) > 1]


def tfidf(docs):
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts(docs))


def sib(docs, k, seed, jobs):
    from sib import SIB

    rows = counts(docs)
    labels, filled = np.full(rows.shape[0], -1), rows.getnnz(axis=1) > 0
    labels[filled] = SIB(k, n_init=10, random_state=seed, n_jobs=jobs).fit(rows[filled]).labels_
    return labels


def kmeans(docs, k, seed, jobs):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(tfidf(docs))


def svd_kmeans(docs, k, seed, jobs):
    rows = normalize(TruncatedSVD(100, random_state=seed).fit_transform(tfidf(docs)))
    return KMeans(k, n_init=10, random_state=seed).fit_predict(rows)


def ours(docs, k, seed, jobs, embed=False):
    return tk.AutoClusterer(k, seed, jobs, embed=embed).fit_predict(docs)


METHODS = {
    "sib": sib,
    "kmeans": kmeans,
    "svd-kmeans": svd_kmeans,
    "textkin": ours,
    "textkin-no-k": lambda docs, k, seed, jobs: ours(docs, None, seed, jobs),
    "textkin-embed": partial(ours, embed=True),
}


def measure(method, docs, classes, seeds, jobs):
    """Mean NMI and seconds. Time is processor time on one job, which other programs disturb least."""
    clock, results = time.process_time if jobs == 1 else time.perf_counter, []
    for seed in range(seeds):
        start = clock()
        labels = METHODS[method](docs, len(set(classes)), seed, jobs)
        seconds = clock() - start
        results.append((normalized_mutual_info_score(classes, labels), seconds))
    return np.mean(results, axis=0)


def show(title, results):
    print_row(title, *(f"{nmi:.3f} ({seconds:.2f} s)" for nmi, seconds in results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS)[:-1])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=THREADS)
    options = parser.parse_args()
    tk.AutoClusterer().fit(read("bbc")[0][::20])  # leaves out compilation
    print_header("Corpus", *options.methods)
    table = []
    for corpus in options.corpora:
        data = read(corpus)
        table.append([measure(method, *data, options.seeds, options.jobs) for method in options.methods])
        show(corpus, table[-1])
    show("mean", np.mean(table, axis=0))


if __name__ == "__main__":
    main()
