"""`textkin cluster`."""

from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options, spread
from textkin.cli.console import log, write_result
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.errors import InputError
from textkin.learn.learners import LEARNERS, build_learner

if TYPE_CHECKING:
    from textkin.learn.cluster.grouping import Grouping

_NAMES = ", ".join(
    dict.fromkeys(["auto", *(name for name, one in LEARNERS.items() if one.task == "cluster")])
)
_LISTED = 30


@click.command(cls=options.TableCommand)
@click.argument("data")
@click.option(
    "-k", "--clusters", type=click.IntRange(1), metavar="N", help="How many. Default: picked for you."
)
@click.option("--method", metavar="NAME", help=f"One of {_NAMES}. Default: auto.")
@click.option("--measure", metavar="NAME", help="The method's measure. Alone, it implies kmeans.")
@options.embed
@options.embed_model
@click.option("--save", metavar="MODEL", help="Also write a model for `textkin predict`.")
@options.keep_columns
@report_options
@options.reading
@options.output
@options.seed
@options.jobs
@spread.scheduler
def cluster(
    data: str,
    clusters: int | None,
    method: str | None,
    measure: str | None,
    embed: bool,
    embed_model: str | None,
    save: str | None,
    keep_columns: bool,
    output: str | None,
    report: str | None,
    no_text: bool,
    seed: int,
    jobs: int | None,
    workers: Any,
    **reading: Any,
) -> None:
    """Group the documents of DATA by topic, and name the groups.

    \b
    Examples:
      textkin cluster tickets.csv --keep-columns -o topics.xlsx
      textkin cluster tickets.csv --method "dbscan(eps=0.7, min_samples=3)"
    """
    import polars as pl

    import textkin.corpus
    from textkin import distributed
    from textkin.api.data import read_on

    spread.check_output(workers, output, [data])
    check_model_path(save, output, data)
    check_report(report, no_text, data, output, save)
    model = _plain_clusterer(method, measure, clusters, seed, jobs)
    if model is not None and (embed or embed_model):
        raise InputError("--embed is for the method auto; give any other method --measure embedding")
    if workers is not None:
        spread.check_clusterer(model, clusters)
    corpus = read_on(workers, data, **reading)
    spread.check_held("--keep-columns", keep_columns, output, corpus)
    spread.check_held("--report", report, output, corpus)
    if workers is not None:
        grouping = distributed.fit_clusterer(workers, model.set_params(n_clusters=clusters), corpus.docs)
    elif model is None:
        model, grouping = _auto(
            corpus.docs, clusters, seed, jobs, embed_model or embed, to_save=save is not None
        )
    else:
        grouping = _fit(model, corpus.docs, clusters, seed, jobs)
    _summarise(grouping)
    if save is not None:
        from textkin.api.results import remember_input
        from textkin.store.models import save as write

        remember_input(model, corpus.text_columns, corpus.ids)
        write(model, save)
        log.info("Wrote the model to %s.", save)
    table = pl.DataFrame(
        {
            "id": corpus.ids,
            "cluster": grouping.labels,
            "name": pl.Series([*grouping.profiles.names, None], dtype=pl.String).gather(grouping.labels),
            "score": pl.Series(grouping.scores.round(6), nan_to_null=True),
        }
    )
    if output and spread.is_folder(output):
        return distributed.write_folder(workers, table, output)
    write_result(textkin.corpus.keep_columns(table, corpus) if keep_columns else table, output, [data, save])
    if report is not None:
        from textkin.report.pages.cluster import cluster_page

        write_report(report, cluster_page, model, grouping.profiles, corpus, not no_text)


def _plain_clusterer(
    method: str | None, measure: str | None, k: int | None, seed: int, jobs: int | None
) -> Any:
    """None for the automatic method."""
    method = method or ("kmeans" if measure else "auto")
    if method.strip().lower() == "auto":
        if measure:
            raise InputError("the method auto takes no measure; leave out --method or --measure")
        return None
    model = build_learner(method, "cluster", measure, random_state=seed, n_jobs=jobs)
    if k is not None and "n_clusters" not in model.get_params():
        raise InputError(f"{method} finds the number of clusters itself; leave out -k")
    return model


def _auto(
    docs: Any, k: int | None, seed: int, jobs: int | None, embed: str | bool, to_save: bool
) -> tuple[Any, Grouping]:
    import textkin as tk
    from textkin.learn.cluster.auto.clusterer import EnsembleClusterer
    from textkin.learn.cluster.grouping import from_clusters

    kind = tk.AutoClusterer if to_save and not isinstance(docs, list) else EnsembleClusterer
    model = kind(k, random_state=seed, n_jobs=jobs, embed=embed).fit(docs)
    return model, from_clusters(model.model_)


def _fit(model: Any, docs: Any, k: int | None, seed: int, jobs: int | None) -> Grouping:
    from textkin.learn.cluster.auto.recipe import find_clusters
    from textkin.learn.cluster.grouping import from_clusterer

    if k is None and model.get_params().get("n_clusters"):  # the method cannot pick a number itself
        k = max(1, find_clusters(docs, None, seed, jobs).n_clusters)
    if k is not None:
        model.set_params(n_clusters=k)
    return from_clusterer(model.fit(docs), docs)


def _summarise(grouping: Grouping) -> None:
    sizes = grouping.sizes
    ranked = (-sizes).argsort(kind="stable")[: (sizes > 0).sum()]
    for label in ranked[:_LISTED]:
        log.info("Cluster %d (%s): %s", label, _documents(sizes[label]), grouping.profiles.names[label])
    if len(rest := ranked[_LISTED:]):
        log.info("%d smaller clusters hold %s.", len(rest), _documents(sizes[rest].sum()))
    if outside := (grouping.labels < 0).sum():
        log.warning("In no cluster (-1), being empty or noise: %s.", _documents(outside))


def _documents(count: int) -> str:
    return f"{count:,} document{'s' * bool(count != 1)}"
