"""`cluster`."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from textkin import corpus as tables
from textkin import distributed
from textkin.api.data import Reading, read_on, require_whole, word_settings, workers_for
from textkin.api.results import Result, remember_input
from textkin.corpus import Corpus, Data
from textkin.corpus.destination import PathLike
from textkin.engine.groups import group_sizes
from textkin.errors import InputError, option
from textkin.learn.cluster.auto.clusterer import EnsembleClusterer
from textkin.learn.cluster.auto.recipe import count_clusters
from textkin.learn.learners import build_learner
from textkin.measures.base import Measure
from textkin.runtime.settings import check_seed, check_whole

log = logging.getLogger("textkin")

_LISTED = 30


def cluster(
    data: Data,
    *,
    k: int | None = None,
    method: str | None = None,
    measure: str | Measure | None = None,
    embed: bool = False,
    embed_model: str | None = None,
    keep_columns: bool = False,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    client: Any = None,
    folder: PathLike | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Group the documents by topic, and name the groups. The result's table has `id, cluster, name, score`.

    Without `k` the number of clusters is picked. `method` is "auto", which is `AutoClusterer`, or a plain
    clusterer's name with any settings in brackets, as in "dbscan(eps=0.7)". A `measure` alone means "kmeans".
    An empty document, or one that the method calls noise, gets cluster -1.

    `client` runs k-means on a Dask cluster. Given a `folder`, its workers also write the table there.
    """
    seed, words = check_seed(seed, "seed"), word_settings(language, ignore)
    k = None if k is None else check_whole("k", k)
    method = method or ("kmeans" if measure else "auto")
    if is_auto := str(method).strip().lower() == "auto":
        if measure:
            raise InputError(
                f"the method auto takes no measure; leave out {option('method')} or {option('measure')}"
            )
        model: Any = EnsembleClusterer(
            k, seed, jobs, embed=embed_model or embed, language=language, ignore=ignore
        )
    else:
        model = build_learner(method, "cluster", measure, vectorizer=words, random_state=seed, n_jobs=jobs)
        if embed or embed_model:
            raise InputError(
                f"{option('embed')} is for the method auto; give any other method {option('measure', 'embedding')}"
            )
        if k is not None and not hasattr(model, "n_clusters"):
            raise InputError(f"{method} finds the number of clusters itself; leave out {option('k')}")
    if client is not None:
        _check_for_workers(model, k)

    with workers_for(client, folder, data) as workers:
        corpus = read_on(workers, data, **reading)
        require_whole("keep_columns", keep_columns, folder, corpus)
        if k is None and getattr(model, "n_clusters", None):  # the method cannot pick a number itself
            k = count_clusters(corpus.docs, seed, jobs, words)
            log.info("Number of clusters picked: %d", k)
        if k is not None:
            model.n_clusters = k
        if workers is not None:
            distributed.fit_clusterer(workers, model, corpus.docs)
        elif is_auto:
            model.fit(corpus.docs)
        else:
            model.fit(corpus.docs).describe(corpus.docs)
        remember_input(model, corpus.text_columns, corpus.ids)
        table = _table(model, corpus.ids)
        if workers is not None and folder is not None:
            distributed.write_folder(workers, table, folder)

    if outside := int((model.labels_ < 0).sum()):
        log.warning("In no cluster (-1), being empty or noise: %s.", _documents(outside))
    table = tables.keep_columns(table, corpus) if keep_columns else table
    return Result(table, _summary(model), model, partial(_page, model, corpus))


def _check_for_workers(model: Any, k: int | None) -> None:
    from textkin.learn.cluster.kmeans import KMeans

    if not isinstance(model, KMeans):
        raise InputError(
            f"only {option('method', 'kmeans')} runs on a cluster: the other methods need every document in "
            "one process"
        )
    if k is None:
        raise InputError(
            f"with {option('client')}, give {option('k')}: picking a number needs every document in one process"
        )
    distributed.require_summed_centres(model.measure)


def _table(model: Any, ids: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "id": ids,
            "cluster": model.labels_,
            "name": pl.Series([*model.names_, None], dtype=pl.String).gather(model.labels_),
            "score": pl.Series(model.scores_.round(6), nan_to_null=True),
        }
    )


def _summary(model: Any) -> str:
    sizes = group_sizes(model.labels_, len(model.names_))
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    lines = [
        f"Cluster {label} ({_documents(sizes[label])}): {model.names_[label]}" for label in ranked[:_LISTED]
    ]
    if len(rest := ranked[_LISTED:]):
        lines.append(f"{len(rest)} smaller clusters hold {_documents(sizes[rest].sum())}.")
    return "\n".join(lines) or "No cluster was found."


def _documents(count: int) -> str:
    return f"{count:,} document{'s' * bool(count != 1)}"


def _page(model: Any, corpus: Corpus, text: bool, **origin: str) -> str:
    from textkin.report.pages.cluster import cluster_page

    require_whole("report", True, None, corpus)
    return cluster_page(model, corpus, text, **origin)
