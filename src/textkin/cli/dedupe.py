"""`textkin dedupe`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import is_for_screen, write_result


@click.command(cls=options.TableCommand)
@options.data
@options.reference("Check DATA against this file alone.")
@options.within
@click.option("--drop", is_flag=True, help="Write the input without its duplicates. Near copies stay.")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="Call a text a duplicate at this edit score, such as 0.8, or this score under --measure (default 0.9).",
)
@click.option(
    "--measure", metavar="NAME", help="Call a document a duplicate by its score under this measure."
)
@click.option(
    "--exact", is_flag=True, help="With --threshold or --measure, compare every pair in a large file."
)
@options.where
@options.keep_columns
@options.words
@options.reading
@options.output
@options.jobs
def dedupe(data: Any, to: Any, output: str | None, **settings: Any) -> None:
    """Find the documents of DATA that repeat an earlier one.

    A row with duplicate_of is safe to delete unread. One with near_copy_of is worth a look, and difference
    has the words that differ. A terminal shows only those rows.

    \b
    Examples:
      textkin dedupe tickets.csv --keep-columns -o checked.xlsx
      textkin dedupe tickets.csv --within customer --drop -o unique.csv
      textkin dedupe test.csv --to train.csv
    """
    from textkin.api.dedupe import dedupe
    from textkin.cli.snippets import fitted_to_screen
    from textkin.corpus import check_output

    inputs = options.paths_in(data, to)
    check_output(output, inputs)
    is_brief = is_for_screen(output) and not settings["drop"]
    table = dedupe(data, to=to, show_text=is_brief and not settings["keep_columns"], **settings)
    if is_brief:
        table = table.filter(table["duplicate_of"].is_not_null() | table["near_copy_of"].is_not_null())
        if not settings["keep_columns"]:
            table = fitted_to_screen(table, "difference", "text")
    write_result(table, output, inputs)
