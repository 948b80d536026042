"""AutoClassifier with a few labels a class, and the other training rows unlabelled.

    python benchmarks/few_labels.py FOLDER 20ng r8 banking77 thucnews-titles bbc

FOLDER holds NAME.parquet files with `text` and `label` columns. Without a `split` column, a seeded 30% is
the test set. Each figure is a mean over the draws, on the test rows except for the held-out score.

--vectors names a folder of NAME.npy files, each with the default sentence model's vectors in file order.
It adds logistic regression on those, and spares --embed the encoding.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from auto_classifier import calibration_error, print_row
from sklearn.linear_model import LogisticRegression

import textkin as tk
from textkin.text.onnx_model import OnnxModel


def load(path):
    table = pl.read_parquet(path)
    if "split" in table.columns:
        is_test = (table["split"] == "test").to_numpy()
    else:
        is_test = np.random.default_rng(0).permutation(len(table)) < 0.3 * len(table)
    return table["text"].to_numpy(), table["label"].to_numpy(), is_test


def draw(labels, per_class, seed, at_random):
    random, classes = np.random.default_rng(seed), np.unique(labels)
    if at_random:
        return np.sort(random.permutation(len(labels))[: per_class * len(classes)])
    return np.sort(
        np.concatenate([random.permutation(np.flatnonzero(labels == c))[:per_class] for c in classes])
    )


def use_vectors(texts, vectors):
    row_of = {text: row for row, text in enumerate(texts)}
    encode = OnnxModel.embed

    def embed(model, some, *arguments):
        is_stored = all(text in row_of for text in some)
        return vectors[[row_of[text] for text in some]] if is_stored else encode(model, some, *arguments)

    OnnxModel.embed = embed


def run(model, texts, labels, is_test, rows):
    given = np.full(np.count_nonzero(~is_test), None)
    given[rows] = labels[~is_test][rows]
    alone = model.fit(texts[~is_test][rows], given[rows]).score(texts[is_test], labels[is_test])
    start = time.process_time()
    model.fit(texts[~is_test], given)
    seconds = time.process_time() - start
    answers = model.answer(texts[is_test])
    is_right = np.array(answers.predictions) == labels[is_test]
    shares = alone, is_right.mean(), model.validation_score_, answers.confidence.mean()
    return [*np.multiply(shares, 100), calibration_error(answers.confidence, is_right), seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--per-class", type=int, default=10)
    parser.add_argument("--at-random", action="store_true", help="as many labels, whatever their class")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--embed", action="store_true")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()

    columns = [
        "Corpus",
        "Labelled rows alone",
        "Accuracy",
        "Held out",
        "Mean confidence",
        "ECE",
        "CPU seconds",
    ]
    columns += ["Logistic regression on the vectors"] * bool(options.vectors)
    print_row(columns, columns)
    print_row(columns, ["---"] * len(columns))
    model, means = tk.AutoClassifier(embed=options.embed, n_jobs=options.jobs), []
    for name in options.corpora:
        texts, labels, is_test = load(options.folder / f"{name}.parquet")
        if options.vectors:
            use_vectors(texts, vectors := np.load(options.vectors / f"{name}.npy"))
        results = []
        for seed in range(options.draws):
            rows = draw(labels[~is_test], options.per_class, seed, options.at_random)
            results.append(run(model, texts, labels, is_test, rows))
            if options.vectors:
                peer = LogisticRegression(alpha=0.1, max_iter=1000).fit(
                    vectors[~is_test][rows], labels[~is_test][rows]
                )
                results[-1].append(100 * peer.score(vectors[is_test], labels[is_test]))
        means.append(np.mean(results, axis=0))
        print_row(columns, [name, *means[-1]])
    print_row(columns, ["mean", *np.mean(means, axis=0)])


if __name__ == "__main__":
    main()
