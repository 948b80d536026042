"""The models behind the files in store/fixtures/, which every later release must still open.

Run this file to write the fixtures that are missing. Never rewrite a released one; until a format is
released, `--all` rewrites all of its fixtures.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.pipeline import make_pipeline
from texts import TOPICS, make_corpus

import textkin as tk
from textkin.api.results import remember_input
from textkin.corpus import StyledText
from textkin.store.container import VERSION

FIXTURES = Path(__file__).parent / "store" / "fixtures"

TEXTS = [
    "Refund my card. The card was charged twice",
    "The router drops the wifi signal",
    "The printer has a paper jam",
    "The invoice shows a card charge. Refund it",
    "No wifi signal from the router or modem",
    "Paper jam in the printer tray",
    "Refund the invoice to my card",
    "The modem and the router have no signal",
    "The printer is out of paper and toner",
    "A charge on my invoice needs a refund",
    StyledText("Weak wifi signal. The modem is new", [(0, 16, 2.0)]),
    "New toner, and still a paper jam",
    "",
]
LABELS = ["007", "Réseau", "printing"] * 4 + ["007"]
QUERIES = ["refund the card charge", "my wifi signal and modem", "a paper jam and no toner", "zzz", ""]

MANY, MANY_LABELS = make_corpus(420)

COUNTS = np.tile(np.eye(3).repeat(2, axis=1), (4, 1)) * 3 + np.arange(72).reshape(12, 6) % 5 // 3
NUMBERS = [10, 20, 30] * 4


@dataclass
class Overlap(tk.measures.VectorMeasure):
    floor: float = 1.0

    name = "overlap"
    bounds = (0, 1)

    @property
    def setting(self):
        return self.floor

    @staticmethod
    def term(a, b):
        return min(a, b)

    @staticmethod
    def finish(shared, x, y, floor):
        return shared / max(min(x, y), floor)


def _on_texts(model, labels=LABELS):
    return model, TEXTS, labels, QUERIES


def _on_matrix(model, matrix=COUNTS):
    return model, matrix, NUMBERS, matrix[:5] * 2


def _steered_topics():
    table = pl.DataFrame({"text": MANY[:120], "group": ["a", "b"] * 60})
    sheet = tk.cluster(table, k=3, by="group").topics.with_columns(name=pl.Series(["One", "One", "Two"]))
    return tk.cluster(table, topics=sheet, by="group").model


LEXICON = {"router": "device", "modem": "device", "card": ["money", "paper"]}
MEASURES = {name: kind() for name, kind in tk.measures.catalogue().items()} | {
    "csmtp": tk.measures.CSMTP(lexicon=LEXICON),
    "smtp": tk.measures.SMTP(penalty=0.1),
    "topic-paths": tk.measures.TopicMap(paths=True),
    "user": Overlap(floor=2.0),
}
CASES = {
    "agglomerative": _on_texts(tk.Agglomerative(3)),
    "auto-classifier": _on_texts(tk.AutoClassifier()),
    "auto-classifier-counts": _on_matrix(
        tk.AutoClassifier("fast"), sp.csr_array(np.c_[COUNTS, np.eye(12, 200)])
    ),
    "auto-classifier-embedding": _on_texts(tk.AutoClassifier("fast", embed=True)),
    "auto-classifier-few-labels": (
        tk.AutoClassifier("fast"),
        MANY[:60],
        MANY_LABELS[:9] + [None] * 51,
        QUERIES,
    ),
    "auto-classifier-many": (
        tk.AutoClassifier("fast", class_weight="balanced", ignore="today"),
        MANY,
        MANY_LABELS,
        QUERIES,
    ),
    "auto-classifier-signed": _on_matrix(tk.AutoClassifier("fast"), COUNTS - 0.5),
    "auto-clusterer": _on_texts(tk.AutoClusterer(3)),
    "auto-clusterer-matrix": _on_matrix(tk.AutoClusterer(3)),
    "consensus": _on_texts(tk.Consensus(3, ensemble=[tk.KMeans(3), np.arange(13) % 3])),
    "dbscan": _on_texts(tk.DBSCAN(0.8, min_samples=2)),
    "kmeans": _on_texts(tk.KMeans(3, "jaccard")),
    "kmeans-csmtp": _on_texts(tk.KMeans(3, MEASURES["csmtp"])),
    "kmeans-learned": _on_texts(tk.KMeans(3, "learned")),
    "kmeans-phrase": _on_texts(tk.KMeans(3, "phrase")),
    "knn-words": _on_texts(
        tk.KNNClassifier(3, class_weight={"007": 2}, vectorizer=tk.WordSettings("english", ["refund"])),
        [None, *LABELS[1:]],
    ),
    "knn-matrix": _on_matrix(tk.KNNClassifier(3, "euclidean")),
    "linear-svm": _on_texts(tk.LinearSVM(vectorizer=tk.Vectorizer(ngram_range=(1, 2), stop_words={"the"}))),
    "mlknn": _on_texts(tk.MLkNN(3), [[label, "all"] for label in LABELS]),
    "mvsc": _on_texts(tk.MVSC(3)),
    "naive-bayes": _on_texts(tk.NaiveBayes()),
    "neighbors-transformer": _on_texts(tk.NeighborsTransformer(2)),
    "pipeline": _on_texts(make_pipeline(tk.Vectorizer(min_df=2), tk.KNNClassifier(3))),
    "rocchio": _on_texts(tk.Rocchio()),
    "shc": _on_texts(tk.SHC(0.1)),
    "shc-phrase": _on_texts(tk.SHC(0.1, "phrase")),
    "similarity-nb": _on_texts(tk.SimilarityNB()),
    "snn": _on_texts(tk.SNN(3, min_samples=2)),
    "vectorizer": _on_texts(tk.Vectorizer("bm25", stop_words="english", stem="english")),
    "trained-by-names": _on_texts(lambda: tk.train(MANY[:60], classes=TOPICS, effort="fast").model),
    "trained-svm": _on_texts(
        lambda: tk.train(pl.DataFrame({"text": MANY[:60], "label": MANY_LABELS[:60]}), learner="svm").model
    ),
    "steered-topics": _on_texts(_steered_topics),
    **{f"knn-{name}": _on_texts(tk.KNNClassifier(3, m, weights="distance")) for name, m in MEASURES.items()},
}


def can_run(name):
    """The sentence model must be on this machine already."""
    if "embedding" not in name:
        return True
    from textkin.measures.embedding import ENGLISH_MODEL
    from textkin.text.model_hub import find_model

    try:
        return bool(find_model(ENGLISH_MODEL, download=False))
    except tk.InputError:
        return False


def fitted(name):
    from sklearn.base import clone

    model, docs, labels, _ = CASES[name]
    return model() if callable(model) else clone(model).fit(docs, labels)


def outputs(model, name):
    queries, found = CASES[name][-1], {}
    for method in ("predict", "predict_proba", "transform"):
        if hasattr(model, method):
            result = getattr(model, method)(queries)
            result = result.toarray() if sp.issparse(result) else result
            found[method] = result if isinstance(result, list) else result.tolist()
    return found


def write_fixtures(rewrite):
    folder = FIXTURES / f"v{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir() if rewrite else ():
        old.unlink()
    for name in CASES:
        if not (path := folder / f"{name}.textkin").exists():
            model = fitted(name)
            if name in ("kmeans", "knn-cosine"):  # as the commands save them
                model = model.describe(TEXTS) if name == "kmeans" else model
                remember_input(model, ["body"], list("abcdefghijklm"))
            tk.save(model, path)
            path.with_suffix(".json").write_text(json.dumps(outputs(model, name)) + "\n")


if __name__ == "__main__":
    write_fixtures(rewrite="--all" in sys.argv)
