"""`textkin measures`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import write_result


@click.command()
@options.optional_data
@click.option("--measure", multiple=True, metavar="NAME", help="Only this measure; repeatable.")
@options.words
@options.reading
@options.output
@options.seed
@options.jobs
def measures(data: Any, output: str | None, **settings: Any) -> None:
    """List the measures or, given DATA, test the four metric axioms on its documents."""
    import textkin as tk
    from textkin.corpus import check_output

    check_output(output, inputs := options.paths_in(data))
    if data is None:
        table = tk.measures.table(settings["measure"])
        write_result(table, output, screen=table.drop("source"))
    else:
        write_result(tk.metric_axioms(data, **settings), output, inputs)
