"""`textkin explain`."""

import sys
from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log, write_result
from textkin.cli.snippets import snippet

_SNIPPET_WIDTH = 70


@click.command()
@click.argument("data")
@click.argument("first", metavar="ID")
@click.argument("second", metavar="ID")
@click.option("--measure", default="cosine", metavar="NAME", help="See `textkin measures`. Default: cosine.")
@options.reading
@options.output
@options.jobs
def explain(
    data: str, first: str, second: str, measure: str, output: str | None, jobs: int | None, **reading: Any
) -> None:
    """Show the terms or phrases behind the score of two documents of DATA.

    Under a similarity these are what the two share; under a distance, what sets them apart.

    \b
    Example:
      textkin explain tickets.csv 00003 00051 --measure phrase
    """
    import polars as pl

    import textkin.corpus
    from textkin.search import explanation

    textkin.corpus.check_output(output, [data])
    chosen = options.parse_measure(measure)
    corpus = options.read_corpus(data, reading)
    found = explanation.explain(corpus, first, second, chosen, n_jobs=jobs)
    if corpus.texts is not None and output is None and sys.stdout.isatty():
        for id in (first, second):
            log.info("%s: %s", id, snippet(corpus.texts[corpus.ids.index(id)], _SNIPPET_WIDTH))
    kind, verb = ("Distance", "sets them apart") if chosen.is_distance else ("Similarity", "is shared")
    log.info("%s under %s: %.3f%s.", kind, chosen, found.score, "" if found.terms else f"; no term {verb}")
    table = pl.DataFrame(
        {"term": found.terms, "share": found.shares, "found_in": found.found_in},
        {"term": pl.String, "share": pl.Float64, "found_in": pl.String},
    )
    write_result(table, output, [data], table if chosen.is_distance else table.drop("found_in"))
