"""What a saved classifier or clusterer says about new documents, as a table."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from textkin.corpus.pieces import Pieces
from textkin.corpus.roles import Batches
from textkin.corpus.table import Corpus
from textkin.errors import InputError
from textkin.learn.answers import N_EXAMPLES, N_TERMS, Reasons
from textkin.learn.cluster.grouping import from_clusters
from textkin.runtime.progress import progress
from textkin.runtime.threads import spans
from textkin.store.classes import tag_of
from textkin.store.models import Saved

_CHUNK_ROWS = 8192
_CHUNK_BYTES = 16_000_000

Columns = dict[str, list[Any]]


def predict_in_batches(answer: Callable[[Corpus], pl.DataFrame], batches: Batches) -> Pieces:
    """`answer(batches.whole())`, on the input's spool. Only one batch of texts is in memory at a time."""
    rows = batches.rows
    step = rows.rows_within(_CHUNK_BYTES, _CHUNK_ROWS)

    def tables() -> Iterator[pl.DataFrame]:
        for corpus in batches.cut(step):
            yield answer(corpus)
            advance()

    with progress("Predicting", -(-rows.height // step)) as advance:
        return rows.spool.store(tables())


def predict_table(
    saved: Saved, corpus: Corpus, min_confidence: float | None = None, explain: bool = False
) -> pl.DataFrame:
    """`id, prediction, confidence`, then a clusterer's `name`, then `terms, examples` if asked.

    A document with no known term has only its id. One below `min_confidence` has no prediction or name.
    """
    *steps, model = _steps(saved.model)
    if not hasattr(model, "predict"):
        raise InputError(
            f"the model is a {type(model).__name__}, which predicts nothing; make one with `textkin train`"
        )
    if not any(name.endswith("_") for name in vars(model)):
        raise InputError(f"the {type(model).__name__} was saved before it was fitted; fit it, then save it")
    docs = corpus.texts or _as_wide_as_fitted(corpus.matrix, (steps or [model])[0])
    answer = _classify if hasattr(model, "predict_proba") else _place
    columns: Columns = {}
    for start, stop in spans(len(corpus), _CHUNK_ROWS):
        chunk, blank = docs[start:stop], np.zeros(stop - start, bool)
        for step in steps:
            chunk = step.transform(chunk)
            blank |= np.diff(chunk.indptr) == 0
        found, unknown, reasons = answer(saved, model, chunk, explain)
        if reasons is not None:
            found["terms"] = [", ".join(terms) or None for terms, _ in reasons]
            found["examples"] = [", ".join(_ids(saved, rows)) or None for _, rows in reasons]
        for name, values in found.items():
            pairs = zip(values, (blank | unknown).tolist(), strict=True)
            columns.setdefault(name, []).extend(None if is_blank else value for value, is_blank in pairs)
    types = {"prediction": _label_type(model), "confidence": pl.Float64}
    table = pl.DataFrame(
        pl.Series(name, values, types.get(name, pl.String))
        for name, values in {"id": corpus.ids, **columns}.items()
    ).with_columns(pl.col("confidence").round(6))
    if not min_confidence:
        return table
    if not (answer is _classify or saved.clusters or tag_of(model) == "auto-clusterer"):
        raise InputError("this clusterer gives no confidence; save it with `textkin cluster --save`")
    return table.with_columns(
        pl.when(pl.col("confidence") >= min_confidence).then(pl.col("^(prediction|name)$"))
    )


def _steps(model: Any) -> list[Any]:
    if tag_of(model) != "pipeline":
        return [model]
    return [leaf for _, step in model.steps if step not in (None, "passthrough") for leaf in _steps(step)]


def _as_wide_as_fitted(matrix: Any, model: Any) -> sp.csr_array:
    """An svmlight file is only as wide as its last term."""
    width = getattr(model, "n_features_in_", matrix.shape[1])
    if tag_of(model) == "auto-clusterer" and model.model_.features.terms is None:
        width = model.model_.features.n_inputs
    elif tag_of(model) == "vectorizer" and model.model_.input_columns is not None:
        width = len(model.model_.input_columns)
    matrix = sp.csr_array(matrix, copy=True)
    matrix.resize(matrix.shape[0], width)
    return matrix


def _label_type(model: Any) -> Any:
    if not hasattr(model, "classes_"):
        return pl.Int64
    kind = pl.Series(model.classes_.tolist()).dtype
    return pl.List(kind) if model.targets_.is_multilabel else kind


def _ids(saved: Saved, rows: list[int]) -> list[str]:
    """A model that was saved from Python knows only row numbers, which count from 1 as `read`'s do."""
    return [saved.ids[row] if saved.ids else str(row + 1) for row in rows]


def _classify(
    saved: Saved, model: Any, docs: Any, explain: bool
) -> tuple[Columns, np.ndarray, Reasons | None]:
    found = model.answer(docs, explain)
    return (
        {"prediction": found.predictions, "confidence": found.confidence.tolist()},
        found.is_blank,
        found.reasons,
    )


def _place(saved: Saved, model: Any, docs: Any, explain: bool) -> tuple[Columns, np.ndarray, Reasons | None]:
    profiles = saved.clusters
    if tag_of(model) == "auto-clusterer":
        profiles = from_clusters(model.model_).profiles
        labels, scores = model.model_.assign(docs, model.n_jobs)
    elif profiles:
        points = model.space_.encode(docs)
        labels = model.predict(points)
        scores = profiles.scores(points, labels)
    elif explain:
        raise InputError("this clusterer has nothing to explain with; save it with `textkin cluster --save`")
    else:
        labels = model.predict(docs)
        return {"prediction": labels.tolist(), "confidence": [None] * len(labels)}, labels < 0, None
    found = {
        "prediction": labels.tolist(),
        "confidence": scores.tolist(),
        "name": [profiles.names[label] if label >= 0 else None for label in labels],
    }
    by_cluster = zip(profiles.key_phrases, profiles.typical, strict=True)
    reasons: Reasons = [*((phrases[:N_TERMS], rows[:N_EXAMPLES]) for phrases, rows in by_cluster), ([], [])]
    return found, labels < 0, [reasons[label] for label in labels] if explain else None
