"""AutoClassifier against six scikit-learn recipes: test accuracy, calibration and time to fit.

    python benchmarks/auto_classifier.py FOLDER r8 r52 webkb 20ng banking77 thucnews-titles

FOLDER holds NAME.parquet files with `text` and `label` columns. Without a `split` column, a random
fifth is the test set. Times run from raw text to a fitted model, after compilation.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textkin as tk


def peers(texts):
    sample = "".join(texts[:100])
    longest = 4 if sample.count(" ") > len(sample) / 20 else 2  # shorter runs suit scripts without spaces

    def recipe(learner, sublinear_tf=True, **settings):
        return make_pipeline(TfidfVectorizer(sublinear_tf=sublinear_tf, **settings), learner)

    return {
        "k-NN": recipe(KNeighborsClassifier(15, metric="cosine", weights="distance")),
        "Complement NB": recipe(ComplementNB(alpha=0.3)),
        "SVM, TF-IDF": recipe(LinearSVC(random_state=0), sublinear_tf=False),
        "SVM, sublinear": recipe(LinearSVC(random_state=0)),
        "SVM, bigrams": recipe(LinearSVC(random_state=0), ngram_range=(1, 2)),
        "SVM, characters": recipe(LinearSVC(random_state=0), analyzer="char_wb", ngram_range=(1, longest)),
    }


def load(path):
    table = pl.read_parquet(path)
    if "split" in table.columns:
        is_test = table["split"] == "test"
    else:
        is_test = pl.Series(np.random.default_rng(0).permutation(len(table)) % 5 == 0)
    return [
        (part["text"].to_list(), part["label"].to_numpy()) for part in map(table.filter, (~is_test, is_test))
    ]


def calibration_error(confidence, is_right, n_bins=15):
    """The mean gap between confidence and accuracy, in equal bins of confidence."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def seconds_to_fit(model, train):
    """By the clock, and of processor time."""
    start = np.array([time.perf_counter(), time.process_time()])
    model.fit(*train)
    return np.array([time.perf_counter(), time.process_time()]) - start


def run_peers(train, test):
    seconds, accuracies = np.zeros(2), {}
    for name, model in peers(train[0]).items():
        seconds += seconds_to_fit(model, train)
        accuracies[name] = 100 * model.score(*test)
    best = max(accuracies, key=accuracies.get)
    return [best, accuracies[best], *seconds]


def run_ours(model, train, test):
    seconds = seconds_to_fit(model, train)
    probabilities = model.predict_proba(test[0])
    is_right = model.classes_[probabilities.argmax(axis=1)] == test[1]
    return [100 * is_right.mean(), calibration_error(probabilities.max(axis=1), is_right), *seconds]


def print_row(columns, cells):
    shown = [
        cell if isinstance(cell, str) else f"{cell:.{3 if column == 'ECE' else 2}f}"
        for column, cell in zip(columns, cells, strict=True)
    ]
    print("|", " | ".join(shown), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--embed", nargs="?", const=True, default=False, metavar="MODEL")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()

    columns = ["Corpus", "Accuracy", "ECE", "Seconds", "CPU seconds"]
    if not options.no_peers:
        columns += ["Best recipe", "Its accuracy", "Six recipes, seconds", "CPU seconds"]
    print_row(columns, columns)
    print_row(columns, ["---"] * len(columns))
    model = tk.AutoClassifier(options.effort, embed=options.embed, n_jobs=options.jobs)
    results = []
    for name in options.corpora:
        train, test = load(options.folder / f"{name}.parquet")
        model.fit(train[0][:50], np.arange(50) % 2)  # compiles
        results.append(run_ours(model, train, test) + ([] if options.no_peers else run_peers(train, test)))
        print_row(columns, [name, *results[-1]])
    means = ["" if isinstance(cells[0], str) else np.mean(cells) for cells in zip(*results, strict=True)]
    print_row(columns, ["mean", *means])


if __name__ == "__main__":
    main()
