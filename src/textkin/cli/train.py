"""`textkin train`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log
from textkin.cli.models import check_model_path
from textkin.cli.reporting import check_report, report_options, write_report
from textkin.learn.learners import LEARNERS

_NAMES = ", ".join(name for name, learner in LEARNERS.items() if learner.task == "classify")


@click.command()
@options.data
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@options.sheets
@click.option(
    "--effort",
    type=click.Choice(["fast", "normal", "thorough"], case_sensitive=False),
    help="How many learners to try and blend. Default: normal.",
)
@options.embed
@options.embed_model
@click.option("--learner", metavar="NAME", help=f"One plain learner instead of the blend: {_NAMES}.")
@click.option("--measure", metavar="NAME", help="The plain learner's measure. Alone, it implies knn.")
@click.option(
    "--class-weight",
    type=click.Choice(["balanced"], case_sensitive=False),
    help="Find rare classes as readily as common ones, at the price of more false alarms.",
)
@report_options
@options.words
@options.reading
@options.seed
@options.jobs
def train(data: Any, output: str, report: str | None, no_text: bool, **settings: Any) -> None:
    """Learn the labels of DATA, print a held-out score, and save a model for `textkin predict`.

    \b
    Examples:
      textkin train tickets.csv --text body --label queue -o router.textkin
      textkin train tickets.csv --classes queues.csv --labels round-1.xlsx -o router.textkin
      textkin train tickets.csv --learner "knn(n_neighbors=5)" --measure smtp -o router.textkin
    """
    from textkin.api.train import train

    inputs = options.paths_in(data, list(settings["labels"]), settings["classes"])
    check_model_path(output, None, inputs)
    check_report(report, no_text, inputs, output)
    result = train(data, **settings)
    result.save(output)
    log.info("Wrote the model to %s.", output)
    click.echo(result.summary)
    if report is not None:
        write_report(report, result.page, not no_text)
