"""What the commands do differently under --scheduler."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from textkin.cli.console import log
from textkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from textkin.distributed.workers import Workers
    from textkin.learn.cluster.grouping import Grouping


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> Workers | None:
    if address is None:
        return None
    from textkin.distributed.workers import connect

    workers = context.with_resource(connect(address))
    for name in ("distributed", "distributed.client"):  # a lost scheduler gets our one line, not tracebacks
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return workers


scheduler = click.option(
    "--scheduler",
    "workers",
    metavar="ADDRESS",
    callback=_connect,
    help="Run on this Dask cluster, such as tcp://HOST:8786.",
)


def is_folder(output: str | None) -> bool:
    return output is not None and output.endswith(("/", os.sep))


def check_output(workers: Workers | None, output: str | None, inputs: Sequence[str | None]) -> None:
    """As `textkin.corpus.check_output`, except that workers can also write a FOLDER/."""
    import textkin.corpus

    if workers is None and is_folder(output):
        raise InputError(f"cannot write {output}: a folder of results needs --scheduler; name a file")
    if workers is None or output is None or not is_folder(output):
        return textkin.corpus.check_output(output, inputs)
    from textkin.distributed.results import check_folder

    check_folder(output, inputs)


def read_corpus(workers: Workers, data: str, reading: dict[str, Any]) -> Any:
    """Only the workers read a folder of Parquet files. Anything else is read here."""
    from textkin.corpus import read
    from textkin.distributed.folder import ParquetFolder, parquet_files

    if any(map(reading.get, ("format", "encoding", "sheet"))) or not parquet_files(data, []):
        return read(data, **reading)
    return ParquetFolder(data, reading["text"], reading.get("label"), reading["id"]).open_on(workers)


def check_held(option: str, is_given: Any, output: str | None, *corpora: Any) -> None:
    """Refuse an option that needs all the documents, or the whole result, in this process."""
    from textkin.corpus import Corpus

    if is_given and (is_folder(output) or not all(isinstance(corpus, Corpus) for corpus in corpora)):
        raise InputError(
            f"{option} needs every row in one process, but the workers read or write this folder; "
            f"leave out {option} or --scheduler"
        )


def write_matches(
    workers: Workers, searched: Any, queries: Any, ids: Any, k: int, measure: Any, folder: str
) -> None:
    import polars as pl

    from textkin.cli.similar import match_table
    from textkin.distributed.documents import part_spans, spread
    from textkin.distributed.points import fit_spread
    from textkin.distributed.results import write_parts
    from textkin.distributed.search import nearest_by_part

    def tabulate(found: Any, own_ids: Any, other_ids: Any) -> pl.DataFrame:
        return match_table(own_ids, other_ids, *found)[0]

    corpus = fit_spread(workers, searched, measure, None, None)
    found = nearest_by_part(corpus, None if queries is None else spread(workers, queries), k)
    other_ids = workers.share(pl.Series(searched.ids))
    tables = (
        workers.submit(tabulate, part, ids[start:stop], other_ids)
        for part, (start, stop) in zip(found, part_spans(len(ids)), strict=True)
    )
    files = write_parts(workers, tables, folder)
    if alone := pl.scan_parquet(files, glob=False).select(pl.col("other_id").null_count()).collect().item():
        log.warning("No match for %s of %s, being empty or sharing no term.", alone, len(ids))


def predict_table(
    workers: Workers, predict: Callable[[Any], pl.DataFrame], corpus: Any, output: str | None
) -> pl.DataFrame:
    """`predict(corpus)`. If the output is a folder, it is written, and only two columns come back."""
    import polars as pl

    from textkin.corpus import Corpus
    from textkin.distributed.documents import spread
    from textkin.distributed.results import write_parts

    def predict_part(docs: Any, ids: Any, predict: Callable[[Any], pl.DataFrame]) -> pl.DataFrame:
        texts, matrix = (docs, None) if isinstance(docs, list) else (None, docs)
        return predict(Corpus(list(ids), texts, matrix, None, pl.DataFrame(), []))

    docs, shared = spread(workers, corpus), workers.share(predict)
    tables = (
        docs.submit(number, predict_part, corpus.ids[start:stop], shared)
        for number, (start, stop) in enumerate(docs.spans)
    )
    if output is None or not is_folder(output):
        return pl.concat(workers.results(tables))
    files = write_parts(workers, tables, output)
    return pl.scan_parquet(files, glob=False).select("prediction", "confidence").collect()


def check_clusterer(model: Any, k: int | None) -> None:
    from textkin.distributed.points import require_summed_centres
    from textkin.learn.cluster.kmeans import KMeans

    if not isinstance(model, KMeans):
        raise InputError(
            "only --method kmeans runs on a cluster: the other methods need every document in one process"
        )
    if k is None:
        raise InputError("with --scheduler, give -k: picking a number needs every document in one process")
    require_summed_centres(model.measure)


def fit_clusterer(workers: Workers, model: Any, docs: Any) -> Grouping:
    import numpy as np

    from textkin.distributed.folder import FolderDocuments
    from textkin.distributed.points import fit_spread
    from textkin.engine.groups import group_members
    from textkin.learn.cluster.grouping import from_clusterer
    from textkin.learn.cluster.naming import naming_sample

    points = fit_spread(workers, docs, model.measure, model.vectorizer, model.n_jobs)
    labels = model.fit(points).labels_
    if not points.space.from_text:
        model.n_features_in_ = points.space.n_features
    if isinstance(docs, FolderDocuments):  # names come from a sample, so only its texts are fetched
        members = group_members(labels, labels.max() + 1)
        samples = [naming_sample(docs.lengths.__getitem__, rows, len(members))[:2] for rows in members]
        rows = np.unique(np.concatenate([labels[:0], *(rows for sample in samples for rows in sample)]))
        texts = np.full(len(docs), "", object)
        texts[rows] = docs.take(rows)
        docs = texts.tolist()
    return from_clusterer(model, docs, points)


def write_folder(workers: Workers, table: pl.DataFrame, folder: str) -> None:
    from textkin.distributed.documents import part_spans
    from textkin.distributed.results import write_parts

    tables = (workers.share(table[start:stop]) for start, stop in part_spans(len(table)))
    write_parts(workers, tables, folder)
