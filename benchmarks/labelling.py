"""The labelling loop, with each corpus's own labels standing in for the person.

    python benchmarks/labelling.py names 20ng banking77 bbc [--vectors FOLDER]
    python benchmarks/labelling.py rounds 20ng r8 banking77 [--rows 4000] [--draws 2]
    python benchmarks/labelling.py precision 20ng r8 banking77 [--rows 8000] [--learner svm]
    python benchmarks/labelling.py corrections 20ng banking77

Test rows are a seeded 30% of a corpus, so they are drawn like the training rows. `names` scores the documents
that it was fitted on, without their labels. --vectors names a folder of NAME.npy files, each with MiniLM's
vectors in file order, and adds the accuracy of giving each document the closest name.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, print_header, print_row

import textkin as tk
from textkin.learn.classify.auto.names import as_documents
from textkin.text.onnx_model import load_model

N_ROUNDS = 4
SENTENCE_MODEL = "Xenova/all-MiniLM-L6-v2"


def load(name, options):
    return pl.read_parquet(options.folder / f"{name}.parquet").select("id", "text", "label")


def split(name, options, seed=0):
    table = load(name, options).sample(fraction=1, shuffle=True, seed=seed)
    n_test = int(0.3 * len(table))
    return table[n_test:][: options.rows], table[:n_test][:4000]


def accuracy(model, test):
    return 100 * float(np.mean(model.predict(test["text"].to_list()) == test["label"].to_numpy()))


def names(name, options, seed):
    table = load(name, options)
    classes = table["label"].unique().sort().to_list()
    result = tk.train(table.drop("label"), classes=classes, seed=seed, jobs=options.jobs)
    figures = {"Names alone": accuracy(result.fitted, table)}
    if options.vectors:
        named = load_model(SENTENCE_MODEL, True).embed(as_documents(classes, dict.fromkeys(classes, ())), 1)
        closest = (np.load(options.vectors / f"{name}.npy") @ named.T).argmax(axis=1)
        figures["Sentence model"] = 100 * np.mean(np.array(classes)[closest] == table["label"].to_numpy())
    return figures


def rounds(name, options, seed):
    pool, test = split(name, options, seed)
    data, sheets = pool.drop("label"), []
    n = max(50, 2 * pool["label"].n_unique())
    truth = dict(zip(pool["id"].cast(pl.String), pool["label"], strict=True))
    for _ in range(N_ROUNDS):
        sheet = tk.suggest(data, labels=sheets, n=n, seed=seed, jobs=options.jobs)
        sheets.append(sheet.with_columns(label=pl.col("id").replace_strict(truth)))
    result = tk.train(data, labels=sheets, jobs=options.jobs)
    scored = result.table.drop_nulls("label")
    figures = {
        "Labels": N_ROUNDS * n,
        "suggest": accuracy(result.fitted, test),
        "Printed score": 100 * result.fitted.validation_score_,
        "Score on every labelled row": 100 * (scored["label"] == scored["prediction"]).mean(),
    }
    for times in (1, 2, 3):
        alone = tk.train(pool[: times * N_ROUNDS * n], jobs=options.jobs)
        figures[f"Random, labelled only, ×{times}"] = accuracy(alone.fitted, test)
    at_random = tk.train(data, labels=pool[: N_ROUNDS * n].drop("text"), jobs=options.jobs)
    return figures | {"Random, with unlabelled": accuracy(at_random.fitted, test)}


def precision(name, options, seed):
    pool, test = split(name, options, seed)
    result, figures = tk.train(pool, learner=options.learner, jobs=options.jobs), {}
    for wanted in (0.9, 0.95, 0.98):
        found = tk.predict(result, test, precision=wanted, jobs=options.jobs)["prediction"]
        figures[f"Right at {wanted}"] = 100 * (found == test["label"]).mean()
        figures[f"Answered at {wanted}"] = 100 * found.is_not_null().mean()
    return figures


def corrections(name, options, seed):
    """100 mistakes are corrected. Texts like them are the same without every fourth word."""
    pool, test = split(name, options, seed)
    new, test = test[: len(test) // 2], test[len(test) // 2 :]
    before = tk.train(pool, jobs=options.jobs).fitted
    wrong = new.filter(before.predict(new["text"].to_list()) != new["label"].to_numpy())[:100]
    data = pl.concat([pool, wrong.with_columns(label=None)], how="vertical_relaxed")
    appended = tk.train(pl.concat([pool, wrong]), jobs=options.jobs).fitted
    weighted = tk.train(data, labels=wrong.drop("text"), jobs=options.jobs).fitted
    alike = wrong.with_columns(text=pl.Series([_thinned(text) for text in wrong["text"]]))
    figures = {"Corrections": len(wrong), "Test before": accuracy(before, test)}
    for how, model in ("as plain rows", appended), ("as corrections", weighted):
        for what, rows in ("Right", wrong), ("Texts like them", alike), ("Test", test):
            figures[f"{what}, {how}"] = accuracy(model, rows)
    return figures


def _thinned(text):
    return " ".join(word for place, word in enumerate(text.split()) if place % 4 != 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    jobs = {job.__name__: job for job in (names, rounds, precision, corrections)}
    parser.add_argument("job", choices=jobs)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--folder", type=Path, default=DATA)
    parser.add_argument("--rows", type=int, default=4000)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--learner")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.corpora:
        means = pl.DataFrame([jobs[options.job](name, options, seed) for seed in range(options.draws)]).mean()
        if name == options.corpora[0]:
            print_header("Corpus", *means.columns)
        print_row(name, *means.row(0))


if __name__ == "__main__":
    main()
