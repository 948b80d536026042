"""`textkin cluster`."""

import os
from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log, write_result
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.errors import InputError
from textkin.learn.learners import LEARNERS

_NAMES = ", ".join(["auto", *(name for name, one in LEARNERS.items() if one.task == "cluster")])


@click.command(cls=options.TableCommand)
@options.data
@click.option(
    "-k", "--clusters", "k", type=click.IntRange(1), metavar="N", help="How many. Default: picked for you."
)
@click.option(
    "--topics", metavar="SHEET", help="Topics to edit. A new file is written; an existing one is only read."
)
@click.option("--save-topics", metavar="SHEET", help="Write the topics as they now stand to a new file.")
@click.option("--by", metavar="COLUMN", help="Compare these groups, by topics that cut across them.")
@click.option("--over", metavar="COLUMN", help="Follow the topics over these dates.")
@click.option(
    "--per", type=click.Choice(["day", "week", "month", "year"]), help="Default: to suit the dates' span."
)
@click.option("--breakdown", metavar="FILE", help="Write the shares of --by and --over as a table.")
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
    data: Any,
    topics: str | None,
    save_topics: str | None,
    breakdown: str | None,
    save: str | None,
    output: str | None,
    report: str | None,
    no_text: bool,
    **settings: Any,
) -> None:
    """Group the documents of DATA by topic, and name the groups.

    \b
    Examples:
      textkin cluster tickets.csv --keep-columns -o sorted.xlsx
      textkin cluster tickets.csv --topics topics.xlsx --by product --over opened
      textkin cluster tickets.csv --method "dbscan(eps=0.7, min_samples=3)"
    """
    from textkin.api.cluster import cluster
    from textkin.api.topics import check_new_sheet
    from textkin.corpus import check_output

    if not save_topics and topics is not None and topics != "-" and not os.path.lexists(topics):
        topics, save_topics = None, topics
    if save_topics and (settings["measure"] or (settings["method"] or "auto").strip().lower() != "auto"):
        raise InputError("a sheet of topics is for the method auto; leave out --method and --measure")
    if breakdown is not None and not (settings["by"] or settings["over"]):
        raise InputError("--breakdown needs --by COLUMN or --over COLUMN")
    inputs = options.paths_in(data, topics)
    output, folder = options.split_output(output, inputs)
    check_output(breakdown, inputs)
    if save_topics:
        check_new_sheet(save_topics)
    check_model_path(save, output, inputs)
    check_report(report, no_text, inputs, output, save)
    _check_distinct(options.paths_in(output, save, breakdown, save_topics))
    if report is not None and settings["client"] is not None and (folder or _is_parquet_folder(data)):
        raise InputError(
            "--report needs every row in one process, but the workers read or write this folder; "
            "leave out --report or --scheduler"
        )
    result = cluster(data, topics=topics, folder=folder, **settings)
    for line in result.summary.splitlines():
        log.info("%s", line)
    if save is not None:
        result.save(save)
        log.info("Wrote the model to %s.", save)
    if save_topics:
        result.save_topics(save_topics)
        again = options.spell("topics", save_topics)
        log.info("Wrote the topics to %s. Edit it, and run again with %s.", save_topics, again)
    elif topics is None and "subcluster" in result.table.columns:
        log.info("To rename, merge or split them in a spreadsheet, add --topics topics.xlsx.")
    if breakdown is not None and result.breakdown is not None:
        write_result(result.breakdown, breakdown)
    if folder is None:
        write_result(result.table, output, options.paths_in(data, save))
    if report is not None:
        write_report(report, result.page, not no_text)


def _check_distinct(outputs: list[str]) -> None:
    places = list(map(os.path.realpath, outputs))
    for name, place in zip(outputs, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"{name} is named for two outputs; give each a file of its own")


def _is_parquet_folder(data: Any) -> bool:
    from textkin.distributed import parquet_files

    return isinstance(data, str) and bool(parquet_files(data, []))
