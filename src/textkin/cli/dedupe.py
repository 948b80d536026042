"""`textkin dedupe`."""

from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log, write_result
from textkin.cli.snippets import with_snippets


@click.command()
@click.argument("data")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="The score a duplicate needs. Default: 0.8; with --measure, 0.9.",
)
@click.option("--measure", metavar="NAME", help="Compare by this measure, not by the edits between texts.")
@click.option("--exact", is_flag=True, help="Try every lookalike of each document, however long that takes.")
@options.keep_columns
@options.reading
@options.output
@options.jobs
def dedupe(
    data: str,
    threshold: float | None,
    measure: str | None,
    exact: bool,
    keep_columns: bool,
    output: str | None,
    jobs: int | None,
    **reading: Any,
) -> None:
    """Find the documents of DATA that are copies, or light edits, of an earlier one.

    There is a row per document, and duplicate_of is blank for those to keep. A terminal shows only the
    duplicates.

    \b
    Examples:
      textkin dedupe tickets.csv --keep-columns -o checked.xlsx
      textkin dedupe articles/ --measure jaccard --threshold 0.7
    """
    import polars as pl

    import textkin.corpus
    from textkin.api.data import read_on
    from textkin.measures.lookup import resolve_measure
    from textkin.search.duplicates import duplicates

    textkin.corpus.check_output(output, [data])
    chosen = None if measure is None else resolve_measure(measure)
    corpus = read_on(None, data, **reading)
    found = duplicates(corpus, threshold, chosen, exact=exact, n_jobs=jobs)
    ids, targets = pl.Series(corpus.ids), pl.Series(found.duplicate_of).replace(-1, None)
    scores = pl.Series(found.scores.round(6), nan_to_null=True)
    table = pl.DataFrame({"id": ids, "duplicate_of": ids.gather(targets), "score": scores})
    rows = targets.is_not_null().arg_true()
    log.info("Duplicates: %s of %s documents.", f"{len(rows):,}", f"{len(corpus):,}")
    if keep_columns:
        table = textkin.corpus.keep_columns(table, corpus, range(len(corpus)))
        screen = table[rows]
    else:
        screen = with_snippets(table[rows], text=(corpus, rows), kept_text=(corpus, targets.gather(rows)))
    write_result(table, output, [data], screen)
