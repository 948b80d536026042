"""`predict` on the workers."""

from collections.abc import Callable
from typing import Any

import polars as pl

from textkin.corpus.destination import PathLike
from textkin.distributed.documents import spread
from textkin.distributed.results import write_parts
from textkin.distributed.workers import Workers


def predict_by_part(
    workers: Workers, predict: Callable[[Any, Any], pl.DataFrame], corpus: Any, folder: PathLike | None
) -> pl.LazyFrame:
    """`predict(docs, ids)` for the whole corpus. Given a folder, the workers write it there."""
    docs, shared = spread(workers, corpus), workers.share(predict)
    tables = (
        docs.submit(number, _predict_part, corpus.ids[start:stop], shared)
        for number, (start, stop) in enumerate(docs.spans)
    )
    if folder is None:
        return pl.concat(workers.results(tables)).lazy()
    return pl.scan_parquet(write_parts(workers, tables, folder), glob=False)


def _predict_part(docs: Any, ids: Any, predict: Callable[[Any, Any], pl.DataFrame]) -> pl.DataFrame:
    return predict(docs, list(ids))
