"""`textkin explain`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import is_for_screen, log, write_result
from textkin.cli.snippets import snippet

_SNIPPET_WIDTH = 70


@click.command()
@options.data
@click.argument("first", metavar="ID")
@click.argument("second", metavar="ID")
@click.option("--measure", default="cosine", metavar="NAME", help="See `textkin measures`. Default: cosine.")
@options.words
@options.reading
@options.output
@options.jobs
def explain(
    data: Any, first: str, second: str, output: str | None, jobs: int | None, **settings: Any
) -> None:
    """Show the terms or phrases behind the score of two documents of DATA.

    Under a similarity these are what the two share; under a distance, what sets them apart.

    \b
    Example:
      textkin explain tickets.csv 00003 00051 --measure phrase
    """
    from textkin.api.explain import explain
    from textkin.corpus import check_output

    check_output(output, inputs := options.paths_in(data))
    found = explain(data, first, second, n_jobs=jobs, **settings)
    for id, text in zip((first, second), found.texts if is_for_screen(output) else (), strict=False):
        log.info("%s: %s", id, snippet(text, _SNIPPET_WIDTH))
    table = found.table
    write_result(table, output, inputs, table if set(found.found_in) - {"both"} else table.drop("found_in"))
