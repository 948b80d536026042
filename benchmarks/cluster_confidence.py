"""Is a cluster model's confidence calibrated? python benchmarks/cluster_confidence.py bbc re0 ...

A model is fitted to five sixths of a sample and places the rest. Two more are fitted to the whole sample, with
other seeds. A placing holds if such a fit puts the document in a cluster whose other members are, more than any
other, from the predicted one.
"""

import argparse

import numpy as np
from auto_clusterer import read
from common import print_header, print_row

import textkin as tk

CORPORA = ["bbc", "r8", "webkb", "20ng", "banking77", "thucnews-titles", "hitech", "re0", "tr41", "wap"]
METHODS = {
    "auto": lambda k, seed: tk.AutoClusterer(k, seed),
    "kmeans": lambda k, seed: tk.KMeans(k, random_state=seed),
    "kmeans-jaccard": lambda k, seed: tk.KMeans(k, "jaccard", random_state=seed, n_init=3),
    "kmeans-euclidean": lambda k, seed: tk.KMeans(k, "euclidean", random_state=seed),
    "kmeans-learned": lambda k, seed: tk.KMeans(k, "learned", random_state=seed, n_init=3),
    "mvsc": lambda k, seed: tk.MVSC(k, random_state=seed),
    "consensus": lambda k, seed: tk.Consensus(k, random_state=seed),
    "agglomerative": lambda k, seed: tk.Agglomerative(),
    "dbscan": lambda k, seed: tk.DBSCAN(),
    "snn": lambda k, seed: tk.SNN(),
    "shc": lambda k, seed: tk.SHC(),
}
SAMPLE, MOST_CLUSTERS, BINS = 3_600, 30, 5


def take(docs, rows):
    return [docs[row] for row in rows] if isinstance(docs, list) else docs[rows]


def placings(method, docs, classes):
    """The confidence of each placing, and the share of the other fits in which it holds."""
    rows, k = (
        np.random.default_rng(1).permutation(len(classes))[:SAMPLE],
        min(len(set(classes)), MOST_CLUSTERS),
    )
    n = len(rows) * 5 // 6
    model = METHODS[method](k, 0).fit(take(docs, rows[:n]))
    answers, holds = model.answer(take(docs, rows[n:])), []
    for seed in (1, 2):
        again = METHODS[method](k, seed).fit_predict(take(docs, rows))
        overlaps = np.zeros((again.max() + 2, model.labels_.max() + 2))  # the last of each is for -1
        np.add.at(overlaps, (again[:n], model.labels_), 1)
        holds.append((overlaps.argmax(axis=1)[again[n:]] == answers.predictions) & (again[n:] >= 0))
    return answers.confidence[~answers.is_blank], np.mean(holds, axis=0)[~answers.is_blank]


def show(title, confidence, holds):
    bins, kept = np.minimum(confidence * BINS, BINS - 1).astype(int), confidence >= 0.8
    error = np.abs(np.bincount(bins, confidence - holds)).sum() / len(holds)
    shares = confidence.mean(), holds.mean(), error, kept.mean(), holds[kept].mean()
    print_row(title, *(f"{share:.2f}" for share in shares))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--each", action="store_true", help="also a row for each corpus")
    options = parser.parse_args()
    corpora = {corpus: read(corpus) for corpus in options.corpora}
    print_header("Method", "Mean confidence", "Holds", "Calibration error", "Kept at 0.8", "Of those, holds")
    for method in options.methods:
        found = {corpus: placings(method, *data) for corpus, data in corpora.items()}
        for corpus in found if options.each else ():
            show(f"{method}, {corpus}", *found[corpus])
        show(method, *np.hstack(list(found.values())))


if __name__ == "__main__":
    main()
