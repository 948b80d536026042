"""The learned measures beside cosine, BM25 and a sentence model: neighbours, k-NN, typed queries and CPU time.

    python benchmarks/learned.py [--vectors FOLDER] [neighbours] [knn] [queries]

FOLDER keeps the sentence model's vectors, as NAME.npy, and the CPU seconds that they took. Those that it
lacks are computed, which takes about half an hour in all. Without FOLDER the model is left out.
"""

import argparse
import json
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from auto_classifier import load
from common import DATA, print_header, print_row, texts_of

import textkin as tk
from textkin.measures import fit_points
from textkin.measures.embedding import ENGLISH_MODEL
from textkin.text.onnx_model import load_model

FIVE = ["20ng", "r8", "banking77", "thucnews-titles", "bbc"]
SIX = ["r8", "r52", "webkb", "20ng", "banking77", "thucnews-titles"]
N_QUERIES = 3000


def model_vectors(folder, name, texts):
    """The vectors, and the CPU seconds that they took."""
    path, record = folder / f"{name}.npy", folder / "cpu_seconds.json"
    seconds = json.loads(record.read_text()) if record.exists() else {}
    if not path.exists():
        model, started = load_model(ENGLISH_MODEL, download=True), time.process_time()
        np.save(path, model.embed(texts, None))
        seconds[name] = round(time.process_time() - started, 1)
        record.write_text(json.dumps(seconds))
    return np.load(path), seconds[name]


def label_share(points, labels):
    """Among the 10 nearest to a seeded sample of the documents. A place left empty counts as wrong."""
    asked = np.random.default_rng(0).permutation(len(points))[:N_QUERIES]
    found = points.nearest(points[asked], 11).indices
    found = np.take_along_axis(found, np.argsort(found == asked[:, None], kind="stable")[:, :10], 1)
    return float(((labels[found] == labels[asked, None]) & (found >= 0)).mean())


def neighbours(folder):
    measures, results = ["cosine", "bm25", "learned(blend=0)", "learned"], []
    fit_points(texts_of("bbc"), "learned").nearest()  # compiles
    print_header("Same label among 10", *measures, "MiniLM", "learned, CPU s", "MiniLM, CPU s", "Ratio")
    for name in FIVE:
        texts, labels = texts_of(name), pl.read_parquet(DATA / f"{name}.parquet")["label"].to_numpy()
        shares = [label_share(fit_points(texts, measure), labels) for measure in measures[:-1]]
        started = time.process_time()
        (points := fit_points(texts, "learned")).as_queries  # noqa: B018 (from texts to their vectors)
        ours = time.process_time() - started
        vectors, theirs = model_vectors(folder, name, texts) if folder else (None, np.nan)
        shares.append(label_share(points, labels))
        results.append([*shares, label_share(fit_points(vectors, "cosine"), labels) if folder else np.nan])
        print_row(name, *results[-1], ours, theirs, f"{theirs / ours:.0f}")
    print_row("mean", *np.mean(results, axis=0), "", "", "")


def knn(_):
    print_header("15-NN accuracy", "cosine", "learned", "CPU s to fit learned")
    results = []
    for name in SIX:
        train, test = load(DATA / f"{name}.parquet")
        plain, started = tk.KNNClassifier(15).fit(*train).score(*test), time.process_time()
        model = tk.KNNClassifier(15, "learned").fit(*train)
        seconds = time.process_time() - started
        results.append([100 * plain, 100 * model.score(*test), seconds])
        print_row(name, *results[-1])
    print_row("mean", *(f"{mean:.2f}" for mean in np.mean(results, axis=0)))


def ndcg(table, judgments):
    """At 10, with each grade as its gain."""
    gain = (pl.col("grade") / (pl.col("rank") + 1).log(2)).sum()
    ideal = judgments.with_columns(rank=pl.col("grade").rank("ordinal", descending=True).over("id"))
    best = ideal.filter(pl.col("rank") <= 10).group_by("id").agg(best=gain)
    found = table.join(judgments, on=["id", "other_id"]).group_by("id").agg(found=gain)
    return found.join(best, on="id").select((pl.col("found") / pl.col("best")).sum()).item() / len(best)


def queries(folder):
    documents, asked, judgments = (
        pl.read_parquet(DATA / "search" / "scifact" / f"{name}.parquet")
        for name in ("documents", "queries", "judgments")
    )
    documents = documents.select("id", text=pl.col("title") + "\n\n" + pl.col("text"))

    def run(name, **settings):
        table = tk.similar(asked, to=documents, text="text", id="id", **settings)
        print_row(name, f"{ndcg(table, judgments):.4f}")

    print_header("SciFact", "nDCG@10")
    for measure in ("cosine", "bm25", "learned", "learned-bm25"):
        run(measure, measure=measure)
    if folder:
        kept = {}
        for name, table in (("scifact", documents), ("scifact-queries", asked)):
            kept[len(table)] = model_vectors(folder, name, table["text"].to_list())[0]
        model = load_model(ENGLISH_MODEL, download=True)
        with patch.object(type(model), "embed", lambda _, texts, n_jobs: kept[len(texts)]):
            run("MiniLM", measure="embedding")
            run("learned-bm25 with MiniLM", embed=True)


def main():
    jobs = {job.__name__: job for job in (neighbours, knn, queries)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", choices=jobs)
    parser.add_argument("--vectors", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.vectors:
        options.vectors.mkdir(parents=True, exist_ok=True)
    for name in options.jobs or jobs:
        jobs[name](options.vectors)


if __name__ == "__main__":
    main()
