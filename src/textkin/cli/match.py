"""`textkin match`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import is_for_screen, write_result


@click.command(cls=options.TableCommand)
@options.data
@options.reference("The table in which to find DATA's rows.", required=True)
@options.within
@click.option("--one-to-one", is_flag=True, help="Give each row of FILE to one row at most.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Answer only so often that this share, such as 0.95, is right.",
)
@click.option("--keep-columns", is_flag=True, help="Carry each row's columns along, and its best guess's.")
@options.where
@options.reading
@options.output
@options.jobs
def match(data: Any, to: Any, output: str | None, **settings: Any) -> None:
    """Find each row of DATA in another table, however it is spelt there.

    best_guess is the likeliest id, and confidence the chance that it is right. other_id is blank where that
    is too low. The columns that both tables have are compared, unless --text and --to-text name others.

    \b
    Examples:
      textkin match vendors.csv --to companies.csv --keep-columns -o matched.xlsx
      textkin match ours.csv --to theirs.csv --one-to-one --precision 0.99
      textkin match leads.csv --to customers.csv --within country
    """
    from textkin.api.match import match
    from textkin.cli.snippets import fitted_to_screen
    from textkin.corpus import check_output

    inputs = options.paths_in(data, to)
    check_output(output, inputs)
    show_text = is_for_screen(output) and not settings["keep_columns"]
    table = match(data, to, show_text=show_text, **settings)
    write_result(fitted_to_screen(table, "text", "other_text") if show_text else table, output, inputs)
