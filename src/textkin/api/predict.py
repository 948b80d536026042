"""`predict`."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl
import scipy.sparse as sp

from textkin import distributed
from textkin.api.data import Reading, read_on, require_whole, workers_for
from textkin.api.results import Result
from textkin.api.scoring import remark_on_score
from textkin.corpus import Data
from textkin.corpus.destination import PathLike
from textkin.corpus.names import listing, name_key
from textkin.corpus.output import keep_all_columns
from textkin.corpus.pieces import Pieces, Spool
from textkin.corpus.reader import read_batches
from textkin.corpus.roles import Batches
from textkin.errors import InputError, option
from textkin.learn.answers import Answers
from textkin.learn.classify.cut_offs import CutOffs, cut_offs
from textkin.measures.base import Measure
from textkin.measures.lookup import catalogue, resolve_measure
from textkin.runtime.progress import progress
from textkin.runtime.settings import check_number
from textkin.runtime.threads import spans
from textkin.store.models import read_model

log = logging.getLogger("textkin")

_CHUNK_ROWS = 8192
_CHUNK_BYTES = 16_000_000


def predict(
    model: PathLike | Result | Any,
    data: Data,
    *,
    min_confidence: float | None = None,
    precision: float | None = None,
    explain: bool = False,
    measure: str | type[Measure] | None = None,
    keep_columns: bool = False,
    jobs: int | None = None,
    client: Any = None,
    folder: PathLike | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Each document's label or cluster: `id, prediction, confidence`, and a cluster's `name` and `score`.

    `model` is a model file, what `train` or `cluster` returned, or a fitted estimator. The text comes from
    the columns that it was trained on, unless `text` names others. A document with no known term has only
    its id. One below `min_confidence`, or below the confidence at which held-out rows reached `precision`,
    has no prediction; both add `best_guess`. If `data` has true labels, the score is logged.
    `explain` adds `terms` and `examples`.
    `measure` is your own measure's class, where a model file uses one.

    `client` does the work on a Dask cluster. Given a `folder`, its workers write the rows there as Parquet
    files, and the table returned has none.
    """
    settings = min_confidence, precision, explain, measure, keep_columns, jobs, client, folder
    with predictions(model, data, *settings, **reading) as pieces:
        return pl.concat(pieces)


@contextmanager
def predictions(
    model: Any,
    data: Data,
    min_confidence: float | None,
    precision: float | None,
    explain: bool,
    measure: Any,
    keep_columns: bool,
    jobs: int | None,
    client: Any,
    folder: PathLike | None,
    **reading: Unpack[Reading],
) -> Iterator[Pieces]:
    """The table of `predict` in pieces that wait on disk, so that memory does not grow with the input."""
    if min_confidence is not None:
        check_number(option("min_confidence").removesuffix("="), min_confidence, 0, 1)
    if (
        precision is not None
        and not 0 < check_number(option("precision").removesuffix("="), precision, 0, 1) < 1
    ):
        raise InputError(f"{option('precision')} must be above 0 and below 1, such as 0.95")
    with workers_for(client, folder, model, data) as workers, Spool(spills=workers is None) as spool:
        model = _fitted(model, measure, jobs)
        answer = partial(_table, model, _cut_off(_steps(model)[-1], min_confidence, precision), explain)
        bar = "its cut-off" if precision else f"{min_confidence or 0:g}"
        found = _read_like_training(spool, workers, data, reading, getattr(model, "text_columns_", []))
        if workers is None:
            table = _in_batches(answer, found)
            _remark_on_blanks(table, bar)
        else:
            corpus = found.whole() if isinstance(found, Batches) else found
            require_whole("keep_columns", keep_columns, folder, corpus)
            rows = distributed.predict_by_part(workers, answer, corpus, folder)
            _remark_on_blanks([rows.select("prediction", "confidence").collect()], bar)
            table = Pieces.of((rows if folder is None else rows.head(0)).collect())
        if isinstance(found, Batches) and folder is None:
            remark_on_score(_steps(model)[-1], table, found, bool(reading.get("label")))
        if keep_columns:
            table = keep_all_columns(
                table, found.rows if isinstance(found, Batches) else Pieces.of(found.columns)
            )
        yield table


def _fitted(model: Any, measure: Any, jobs: int | None) -> Any:
    supplied = [] if measure is None else [type(resolve_measure(measure))]
    if not set(supplied).isdisjoint(catalogue().values()):
        raise InputError(f"a model keeps the measure that it was trained with; leave out {option('measure')}")
    if isinstance(model, str | os.PathLike):
        model = read_model(model, supplied, n_jobs=jobs)
    model = model.fitted if isinstance(model, Result) else model
    last = _steps(model)[-1]
    if not hasattr(last, "answer"):
        raise InputError(
            f"the model is a {type(last).__name__}, which predicts nothing; make one with `train`"
        )
    if not any(name.endswith("_") for name in vars(last)):
        raise InputError(f"the {type(last).__name__} is not fitted; fit it before you save or use it")
    return model


def _cut_off(model: Any, min_confidence: float | None, precision: float | None) -> CutOffs | None:
    least = min_confidence or 0
    if precision is None:
        if hasattr(model, "ensemble_") and getattr(model, "validation_proba_", ...) is None:
            log.info("The model has no held-out score, so its confidence only ranks the predictions.")
        return CutOffs({}, least) if least else None
    own, shared = cut_offs(model, precision)
    return CutOffs({label: max(bar, least) for label, bar in own.items()}, max(shared, least))


def _steps(model: Any) -> list[Any]:
    """Those of a scikit-learn Pipeline, or else the model alone."""
    if not hasattr(model, "steps"):
        return [model]
    return [leaf for _, step in model.steps if step not in (None, "passthrough") for leaf in _steps(step)]


def _read_like_training(
    spool: Spool, workers: Any, data: Data, reading: Reading, trained_on: list[str]
) -> Any:
    """Take the text from the columns that training used, or look for it if the input has none of them.

    Gives `Batches`, or the documents of a folder that only the workers read.
    """
    data = list(data) if isinstance(data, Iterator) else data  # it may be read twice

    def read(text: Any) -> tuple[Any, list[str]]:
        asked: Reading = {**reading, "text": text}
        is_folder = isinstance(data, str | os.PathLike) and os.path.isdir(os.path.expanduser(data))
        if workers is not None and (is_folder or isinstance(data, distributed.ParquetFolder)):
            corpus = read_on(workers, data, **asked)
            return corpus, corpus.columns.columns
        batches = read_batches(spool, data, **asked)
        return batches, batches.rows.columns

    if reading.get("text") or not trained_on or hasattr(data, "text_columns"):
        return read(reading.get("text"))[0]
    try:
        found, _ = read(trained_on)
    except InputError as error:
        found, columns = read(None)
        if not set(map(name_key, trained_on)).isdisjoint(map(name_key, columns)):
            raise InputError(
                f"{error}. The model was trained on {listing(trained_on)}; {option('text')} overrides that"
            ) from None
        if len(columns) > 1:
            log.warning("The model was trained on %s, which this input lacks.", listing(trained_on))
        return found
    log.info("Took text from %s, as in training.", listing(trained_on))
    return found


def _in_batches(answer: Callable[[Any, list[str]], pl.DataFrame], batches: Batches) -> Pieces:
    rows = batches.rows
    step = rows.rows_within(_CHUNK_BYTES, _CHUNK_ROWS)

    def tables() -> Iterator[pl.DataFrame]:
        for corpus in batches.cut(step):
            yield answer(corpus.docs, corpus.ids)
            advance()

    with progress("Predicting", -(-rows.height // step)) as advance:
        return rows.spool.store(tables())


def _table(model: Any, cut_off: CutOffs | None, explain: bool, docs: Any, ids: list[str]) -> pl.DataFrame:
    *transformers, last = steps = _steps(model)
    if sp.issparse(docs):  # an svmlight file is only as wide as its last term
        docs = sp.csr_array(docs, copy=True)
        docs.resize(docs.shape[0], getattr(steps[0], "n_features_in_", docs.shape[1]))
    parts = []
    for start, stop in spans(len(ids), _CHUNK_ROWS):
        chunk, is_blank = docs[start:stop], np.zeros(stop - start, bool)
        for transformer in transformers:
            chunk = transformer.transform(chunk)
            is_blank |= np.diff(chunk.indptr) == 0
        answers = last.answer(chunk, explain)
        is_known = pl.Series(~(is_blank | answers.is_blank))
        parts.append(
            _columns(answers, last, getattr(model, "ids_", None)).select(pl.when(is_known).then(pl.all()))
        )
    table = pl.concat(parts).insert_column(0, pl.Series("id", ids, pl.String))
    if cut_off is None:
        return table
    if table["confidence"].count() < table["prediction"].count():
        raise InputError(f"this model gives no confidence; leave out {option('min_confidence')}")
    guesses, bars = table["prediction"], pl.lit(cut_off.shared)
    if cut_off.own:
        bars = pl.col("prediction").replace_strict(
            cut_off.own, default=cut_off.shared, return_dtype=pl.Float64
        )
    table = table.with_columns(
        pl.when(pl.col("confidence") >= bars).then(pl.col("^(prediction|name|subcluster|subname)$"))
    )
    return table.insert_column(3, guesses.alias("best_guess"))


def _columns(answers: Answers, model: Any, ids: Any) -> pl.DataFrame:
    columns = {"confidence": answers.confidence, **answers.columns}
    if answers.reasons is not None:
        # A model that was fitted on no table knows only row numbers, which count from 1 as `read`'s do.
        name = ids.__getitem__ if ids else lambda row: str(row + 1)
        columns["terms"] = [", ".join(terms) or None for terms, _ in answers.reasons]
        columns["examples"] = [", ".join(map(name, rows)) or None for _, rows in answers.reasons]
    return pl.DataFrame(
        [pl.Series("prediction", answers.predictions, _label_type(model)), *map(_column, columns.items())]
    )


def _column(item: tuple[str, Any]) -> pl.Series:
    name, values = item
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        return pl.Series(name, values)
    if isinstance(values, np.ndarray):
        return pl.Series(name, values.astype(np.float64).round(6), nan_to_null=True)
    return pl.Series(name, values, pl.String)


def _label_type(model: Any) -> Any:
    if not hasattr(model, "classes_"):
        return pl.Int64
    kind = pl.Series(model.classes_.tolist()).dtype
    return pl.List(kind) if model.targets_.is_multilabel else kind


def _remark_on_blanks(table: Iterable[pl.DataFrame], bar: str) -> None:
    n_rows = n_blank = n_unsure = 0
    for frame in table:
        n_rows += frame.height
        n_blank += frame["prediction"].null_count()
        n_unsure += frame["confidence"].filter(frame["prediction"].is_null()).count()
    if n_unsure:
        log.info("Left blank for a confidence below %s: %d of %d.", bar, n_unsure, n_rows)
    if n_blank > n_unsure:
        log.warning("Left blank for matching nothing in the model: %d of %d.", n_blank - n_unsure, n_rows)
