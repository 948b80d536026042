"""`textkin cluster`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log, write_result
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.errors import InputError
from textkin.learn.learners import LEARNERS

_NAMES = ", ".join(["auto", *(name for name, one in LEARNERS.items() if one.task == "cluster")])


@click.command()
@options.data
@click.option(
    "-k", "--clusters", "k", type=click.IntRange(1), metavar="N", help="How many. Default: picked for you."
)
@click.option("--method", metavar="NAME", help=f"One of {_NAMES}. Default: auto.")
@click.option("--measure", metavar="NAME", help="The method's measure. Alone, it implies kmeans.")
@options.embed
@options.embed_model
@click.option("--save", metavar="MODEL", help="Also write a model for `textkin predict`.")
@options.keep_columns
@report_options
@options.words
@options.reading
@options.output
@options.seed
@options.jobs
@options.scheduler
def cluster(
    data: Any, save: str | None, output: str | None, report: str | None, no_text: bool, **settings: Any
) -> None:
    """Group the documents of DATA by topic, and name the groups.

    \b
    Examples:
      textkin cluster tickets.csv --keep-columns -o topics.xlsx
      textkin cluster tickets.csv --method "dbscan(eps=0.7, min_samples=3)"
    """
    from textkin.api.cluster import cluster

    output, folder = options.split_output(output, data)
    check_model_path(save, output, data)
    check_report(report, no_text, data, output, save)
    if report is not None and settings["client"] is not None and (folder or _is_parquet_folder(data)):
        raise InputError(
            "--report needs every row in one process, but the workers read or write this folder; "
            "leave out --report or --scheduler"
        )
    result = cluster(data, folder=folder, **settings)
    for line in result.summary.splitlines():
        log.info("%s", line)
    if save is not None:
        result.save(save)
        log.info("Wrote the model to %s.", save)
    if folder is None:
        write_result(result.table, output, options.paths_in(data, save))
    if report is not None:
        write_report(report, result.page, not no_text)


def _is_parquet_folder(data: Any) -> bool:
    from textkin.distributed import parquet_files

    return isinstance(data, str) and bool(parquet_files(data, []))
