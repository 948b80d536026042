"""`textkin suggest`."""

import os
from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import write_result


@click.command(cls=options.TableCommand)
@options.data
@options.sheets
@click.option("-n", type=click.IntRange(1), default=50, metavar="N", help="How many rows. Default: 50.")
@options.words
@options.reading
@options.output
@options.seed
@options.jobs
def suggest(data: Any, output: str | None, **settings: Any) -> None:
    """Write the rows of DATA that are most worth labelling next.

    Fill in the column `label`, and hand the sheet to --labels, here and in `textkin train`.

    \b
    Examples:
      textkin suggest tickets.csv --classes queues.csv -o round-1.xlsx
      textkin suggest tickets.csv --classes queues.csv --labels round-1.xlsx -o round-2.xlsx
    """
    from textkin.api.suggest import check_unfilled, suggest
    from textkin.corpus import check_output

    inputs = options.paths_in(data, list(settings["labels"]), settings["classes"])
    check_output(output, inputs)
    if output is not None and os.path.isfile(output):
        check_unfilled(output)
    write_result(suggest(data, **settings), output, inputs)
