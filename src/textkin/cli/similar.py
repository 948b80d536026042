"""`textkin similar`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import is_for_screen, write_result

_SHORT_QUERY = 20


@click.command(cls=options.TableCommand)
@options.data
@options.reference("Look for the matches in this file, not in DATA itself.")
@click.option("--query", multiple=True, metavar="TEXT", help="Search DATA for this text; repeatable.")
@click.option(
    "-k",
    type=click.IntRange(1),
    metavar="N",
    help="Matches per document. Default: 10, or all that reach --threshold.",
)
@click.option(
    "--threshold", type=float, metavar="T", help="The least score of a match; for a distance, the greatest."
)
@click.option(
    "--measure",
    metavar="NAME",
    help="See `textkin measures`. Default: learned; with --to or --query, learned-bm25; in an index, bm25; "
    "for a matrix, cosine.",
)
@options.where
@options.embed
@options.embed_model
@click.option("--keep-columns", is_flag=True, help="Carry both documents' columns along.")
@options.words
@options.reading
@options.output
@options.jobs
@options.scheduler
def similar(data: Any, to: Any, query: tuple[str, ...], output: str | None, **settings: Any) -> None:
    """List the closest documents to each one in DATA, best first.

    A document that matches nothing gets one row, with only its id.

    \b
    Examples:
      textkin similar tickets.csv -k 3 -o similar.xlsx
      textkin similar new.csv --to tickets.csv --measure bm25
      textkin similar tickets.csv --query "charged twice"
    """
    from textkin.api.similar import similar
    from textkin.cli.snippets import fitted_to_screen

    output, folder = options.split_output(output, data, to)
    show_text = is_for_screen(output) and not settings["keep_columns"]
    table = similar(data, to=to, query=query or None, show_text=show_text, folder=folder, **settings)
    if show_text:
        hidden = [[], ["id", "query"], ["id"]][min(len(query), 2)]
        if settings["threshold"] is not None or len(query) == 1:
            table = table.drop_nulls("other_id")  # a remark has counted them
        is_long = any(len(text) > _SHORT_QUERY for text in query)
        cut = ["text", "other_text", *["query"] * is_long]
        table = fitted_to_screen(table.drop(hidden, strict=False), *cut)
    if folder is None:
        write_result(table, output, options.paths_in(data, to))
