"""Rerun the published comparisons: python benchmarks/studies.py [STUDY ...]. docs/studies.md has the results."""

import sys
import time

import numpy as np
import polars as pl
import scipy.sparse as sp
from common import DATA, fastest, print_header, print_row
from sklearn.datasets import load_digits, load_svmlight_files

import textkin as tk
from textkin.evaluate.targets import read_labels

THREE = ["euclidean", "cosine", "smtp"]
MARKS = {"best": "**{:.3f}**", "tied": "*{:.3f}*", "worse": "{:.3f}"}


def print_study(title, docs, labels, learner, score, **settings):
    """One row: bold is best, italic is tied with it."""
    table = tk.compare(docs, labels, measures=THREE, learners=learner, **settings).table
    rows = {row["measure"]: row for row in table.iter_rows(named=True)}
    print_row(
        title, learner, score, *(MARKS[rows[name]["verdict"]].format(rows[name][score]) for name in THREE)
    )


def rcv1():
    """Subset 1, and its documents that fall under exactly one of the top-level topics."""
    files = [DATA / f"rcv1/subset1-{part}.svmlight.gz" for part in ("train", "test")]
    train, train_labels, test, test_labels = load_svmlight_files(
        files, multilabel=True, n_features=47236, zero_based=True
    )
    rows, split = sp.vstack([train, test]).tocsr(), np.repeat(["train", "test"], 3000)
    has = read_labels(train_labels + test_labels, 6000)[1].codes
    together = has.T.astype(int) @ has
    is_top = ~(
        (together >= 0.98 * together.diagonal()) & (together.diagonal()[:, None] > together.diagonal())
    ).any(axis=0)
    tops = has[:, np.argsort(-has.sum(axis=0) * is_top)[:4]]
    single = tops.sum(axis=1) == 1
    return (rows, has, split), (rows[single], tops[single].argmax(axis=1), split[single])


def maher_joshi():
    corpora = {
        name: tk.read(DATA / f"{file}.parquet") for name, file in (("WebKB", "webkb"), ("R8", "r8-stemmed"))
    }
    sets = {name: (corpus.texts, corpus.labels, corpus.column("split")) for name, corpus in corpora.items()}
    multilabel, sets["RCV1, top topics"] = rcv1()
    print_header("Corpus", "Learner", "Score", *THREE)
    for name, (docs, labels, split) in sets.items():
        print_study(name, docs, labels, "knn", "accuracy", split=split)
        print_study(name, docs, labels, "similarity-nb", "accuracy", split=split)
        print_study(name, docs, labels, "kmeans", "nmi")
        print_study(name, docs, labels, "kmeans", "purity")
        if name in corpora:
            print_study(
                f"{name}, unit TF-IDF",
                docs,
                labels,
                "knn",
                "accuracy",
                split=split,
                vectorizer=tk.Vectorizer(),
            )
    for learner in ("knn", "mlknn"):
        print_study("RCV1, 101 topics", *multilabel[:2], learner, "micro_f1", split=multilabel[2])

    sizes, corpus = [500, 1000, 2000, 4000, 5485], corpora["R8"]
    print_header("R8, seconds by training rows", *map(str, sizes))
    order = np.random.default_rng(0).permutation(5485)
    texts, labels = np.array(corpus.texts, object), np.array(corpus.labels)
    for kind in (tk.KNNClassifier, tk.SimilarityNB, tk.KMeans):
        for name in THREE:

            def run(rows, model=kind(measure=name)):  # noqa: B008
                return fastest(lambda: model.fit(texts[rows], labels[rows]).predict(texts[5485:]), 2)

            print_row(f"`{kind.__name__}`, {name}", *(run(order[:size]) for size in sizes))


def huang():
    names = ["euclidean", "cosine", "tanimoto", "pearson", "jensen-shannon", "huang-kl"]
    corpora = {"20news": "20ng.parquet", "webkb": "webkb.parquet"}
    corpora |= {name: f"cluto/{name}.svmlight.gz" for name in ("classic", "hitech", "re0", "tr41", "wap")}
    print_header("Purity / entropy", *names)
    means = {None: [], "l2": []}
    for title, file in corpora.items():
        corpus = tk.read(DATA / file)
        k, words = len(set(corpus.labels)), "english" if title == "20news" else None
        for norm, results in means.items():
            vectorizer = tk.Vectorizer(
                weighting="tfidf-plain", norm=norm, stop_words=words, stem=words, max_features=2000
            )
            rows = vectorizer.fit_transform(corpus.docs)
            usable = np.flatnonzero(rows.getnnz(axis=1))
            starts = [np.random.default_rng(seed).choice(usable, k, replace=False) for seed in range(10)]

            def score(name, start, rows=rows, k=k, classes=corpus.labels):
                scores = tk.clustering_scores(classes, tk.KMeans(k, name, init=start).fit_predict(rows))
                return scores["purity"], scores["entropy"]

            results.append(np.mean([[score(name, start) for name in names] for start in starts], axis=0))
        print_row(title, *(f"{purity:.2f} / {entropy:.2f}" for purity, entropy in means[None][-1]))
    for title, norm in (("**mean**", None), ("mean, on rows of unit length", "l2")):
        print_row(
            title, *(f"{purity:.2f} / {entropy:.2f}" for purity, entropy in np.mean(means[norm], axis=0))
        )


def chopade_sheetlani():
    pages, news = tk.read(DATA / "webkb-html.tar.gz"), tk.read(DATA / "20news-raw.parquet")
    kept = [
        row for row, label in enumerate(pages.labels) if label in ("student", "faculty", "course", "project")
    ]
    sets = [
        ([pages.texts[row] for row in kept], [pages.labels[row] for row in kept]),
        (news.texts, news.labels),
    ]
    methods = {
        "k-means, cosine (the yardstick)": lambda k: tk.KMeans(k),
        "average link, cosine, cut at k": lambda k: tk.Agglomerative(k),
        "average link, cosine": lambda k: tk.Agglomerative(),
        "average link, phrase": lambda k: tk.Agglomerative(measure="phrase"),
        "average link, suffix tree": lambda k: tk.Agglomerative(measure="suffix-tree"),
        "histogram (SHC), cosine": lambda k: tk.SHC(),
        "histogram (SHC), phrase": lambda k: tk.SHC(measure="phrase"),
        "multi-viewpoint, I_R": lambda k: tk.MVSC(k, criterion="IR"),
        "multi-viewpoint, I_V": lambda k: tk.MVSC(k, criterion="IV"),
        "the same optimiser, plain cosine": lambda k: tk.MVSC(k, criterion="cosine"),
        "binary method (consensus)": lambda k: tk.Consensus(k),
    }
    print_header("Method", "WebKB: NMI", "F", "clusters", "s", "20news-raw: NMI", "F", "clusters", "s")
    for title, build in methods.items():
        cells = []
        for texts, classes in sets:
            started = time.perf_counter()
            labels = build(len(set(classes))).fit_predict(texts)
            seconds, scores = time.perf_counter() - started, tk.clustering_scores(classes, labels)
            cells += [
                f"{scores['nmi']:.3f}",
                f"{scores['f_measure']:.3f}",
                labels.max() + 1,
                f"{seconds:.1f}",
            ]
        print_row(title, *cells)


def digits():
    table = tk.compare(*load_digits(return_X_y=True), learners=["knn", "kmeans"]).table
    print_header("Measure", "k-NN accuracy", "k-means NMI")
    for name in table.filter(task="classify")["measure"]:
        rows = table.filter(pl.col("measure") == name).iter_rows(named=True)
        print_row(name, *[*(MARKS[row["verdict"]].format(row[row["ranked_by"]]) for row in rows), ""][:2])


if __name__ == "__main__":
    for study in (maher_joshi, huang, chopade_sheetlani, digits):
        if study.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            study()
