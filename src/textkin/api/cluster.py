"""`cluster`."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import polars as pl

from textkin import corpus as tables
from textkin import distributed
from textkin.api.data import Reading, read_on, require_whole, word_settings, workers_for
from textkin.api.results import remember_input
from textkin.api.shells import in_shell
from textkin.api.topics import (
    ClusterResult,
    break_down,
    documents,
    read_dates,
    read_groups,
    summary,
    topic_sheet,
)
from textkin.corpus import Corpus, Data
from textkin.corpus.destination import PathLike
from textkin.errors import InputError, option
from textkin.learn.cluster.auto.clusterer import EnsembleClusterer
from textkin.learn.cluster.auto.recipe import count_clusters
from textkin.learn.learners import build_learner
from textkin.measures.base import Measure
from textkin.runtime.settings import check_seed, check_whole

if TYPE_CHECKING:
    from textkin.corpus.sheets import Category
    from textkin.learn.cluster.auto.topics import Topics

log = logging.getLogger("textkin")


def cluster(
    data: Data,
    *,
    k: int | None = None,
    topics: Data | Mapping[str, str | Sequence[str]] | None = None,
    by: str | None = None,
    over: str | None = None,
    per: Literal["day", "week", "month", "year"] | None = None,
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
) -> ClusterResult:
    """Group the documents by topic, and name the groups.

    The result's table has `id, cluster, name, score` and, from the default method, `subcluster, subname`.
    `topics` is an earlier result's `topics`, edited or not, a list of names, or a dict from name to words.
    `by` names a column of groups and `over` one of dates, which `per` divides; see the result's `breakdown`.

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
        if topics is not None:
            raise InputError(
                f"{option('topics')} is for the method auto; leave out {option('method')} and {option('measure')}"
            )
        if k is not None and not hasattr(model, "n_clusters"):
            raise InputError(f"{method} finds the number of clusters itself; leave out {option('k')}")
    if client is not None:
        _check_for_workers(model, k)
    _check_breakdown(over, per)
    sheet, found = [] if topics is None else _read_topics(topics), None

    with workers_for(client, folder, data) as workers:
        corpus = read_on(workers, data, **reading)
        for name, is_given in (("keep_columns", keep_columns), ("by", by), ("over", over)):
            require_whole(name, is_given, folder, corpus)
        groups = None if by is None else read_groups(corpus, by)
        dates = None if over is None else read_dates(corpus, over)
        if k is None and getattr(model, "n_clusters", None):  # the method cannot pick a number itself
            k = count_clusters(corpus.docs, seed, jobs, words)
            log.info("Number of clusters picked: %d", k)
        if k is not None:
            model.n_clusters = k
        if workers is not None:
            distributed.fit_clusterer(workers, model, corpus.docs)
        elif is_auto:
            codes = None if groups is None else groups.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
            found = model.fit_topics(corpus.docs, sheet, codes)
        else:
            model.fit(corpus.docs).describe(corpus.docs)
        remember_input(model, corpus.text_columns, corpus.ids)
        table = _table(model, corpus.ids)
        if workers is not None and folder is not None:
            distributed.write_folder(workers, table, folder)

    if outside := int((model.labels_ < 0).sum()):
        log.warning("In no cluster (-1), being empty or noise: %s.", documents(outside))
    table = tables.keep_columns(table, corpus) if keep_columns else table
    breakdown = break_down(model, corpus.docs, groups, dates, per, jobs) if by or over else None
    page, sheet_of = partial(_page, model, corpus, found, breakdown), partial(topic_sheet, model, found)
    return ClusterResult(table, summary(model, breakdown), model, page, breakdown, sheet_of)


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


def _check_breakdown(over: str | None, per: str | None) -> None:
    if per is not None and over is None:
        raise InputError(f"{option('per')} needs a column of dates; add {option('over')}")
    if per not in (None, "day", "week", "month", "year"):
        raise InputError(f"per must be 'day', 'week', 'month' or 'year'; got {per!r}")


def _read_topics(topics: Any) -> list[Category]:
    from textkin.corpus.sheets import read_categories

    if not (sheet := read_categories(topics)):
        raise InputError(f"the sheet names no topic; add a row, or leave out {option('topics')}")
    return sheet


def _table(model: Any, ids: Sequence[str]) -> pl.DataFrame:
    columns = {
        "id": ids,
        "cluster": model.labels_,
        "name": _named(model.names_, model.labels_),
        "score": pl.Series(model.scores_.round(6), nan_to_null=True),
    }
    if lower := getattr(model, "subtopics_", None):
        columns |= {"subcluster": lower.labels, "subname": _named(lower.profiles.names, lower.labels)}
    return pl.DataFrame(columns)


def _named(names: list[str], labels: np.ndarray) -> pl.Series:
    return pl.Series([*names, None], dtype=pl.String).gather(labels)


def _page(
    model: Any,
    corpus: Corpus,
    found: Topics | None,
    breakdown: pl.DataFrame | None,
    text: bool,
    **origin: str,
) -> str:
    from textkin.report.pages.cluster import cluster_page

    require_whole("report", True, None, corpus)
    given = found.given_names if found else None
    model = model if origin else in_shell(model)  # with no command to show, the page shows the estimator
    return cluster_page(model, corpus, text, breakdown=breakdown, given_names=given, **origin)
