"""`textkin similar`."""

from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options, spread
from textkin.cli.console import log, write_result
from textkin.cli.snippets import with_snippets
from textkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from textkin.corpus import Corpus


@click.command()
@click.argument("data")
@click.option("--to", metavar="FILE", help="Look for the matches in this file, not in DATA itself.")
@click.option("--to-text", multiple=True, metavar="COLUMN", help="FILE's text column. Default: as --text.")
@click.option("--to-id", metavar="COLUMN", help="FILE's id column. Default: as --id.")
@click.option("--to-sheet", metavar="NAME", help="FILE's sheet.")
@click.option("--query", metavar="TEXT", help="Search DATA for this text.")
@click.option(
    "-k", type=click.IntRange(1), default=10, metavar="N", help="Matches per document. Default: 10."
)
@click.option("--measure", default="cosine", metavar="NAME", help="See `textkin measures`. Default: cosine.")
@click.option("--keep-columns", is_flag=True, help="Carry both documents' columns along.")
@options.reading
@options.output
@options.jobs
@spread.scheduler
def similar(
    data: str,
    to: str | None,
    to_text: tuple[str, ...],
    to_id: str | None,
    to_sheet: str | None,
    query: str | None,
    k: int,
    measure: str,
    keep_columns: bool,
    output: str | None,
    jobs: int | None,
    workers: Any,
    **reading: Any,
) -> None:
    """List the closest documents to each one in DATA, best first.

    A document that matches nothing gets one row, with only its id.

    \b
    Examples:
      textkin similar tickets.csv -k 3 -o similar.xlsx
      textkin similar new.csv --to tickets.csv --measure bm25
      textkin similar tickets.csv --query "charged twice"
    """
    import numpy as np

    import textkin.corpus
    from textkin.search.neighbors import nearest

    if to is not None and query is not None:
        raise InputError("--to and --query ask for different searches; give one of them")
    if to is None and (to_text or to_id or to_sheet):
        raise InputError("--to-text, --to-id and --to-sheet describe the file after --to, which is missing")
    if data == to == "-":
        raise InputError("standard input can be read only once; name a file for DATA or --to")
    spread.check_output(workers, output, [data, to])
    chosen = options.parse_measure(measure)
    corpus = searched = options.read_corpus(data, reading, workers)
    if to is not None:
        columns = {"text": to_text or reading["text"], "id": to_id or reading["id"], "sheet": to_sheet}
        columns["encoding"] = reading["encoding"]
        searched = options.read_corpus(to, columns, workers)
    spread.check_held("--keep-columns", keep_columns, output, corpus, searched)
    ids, docs = (corpus.ids, corpus.docs) if query is None else (["query"], [query])
    queries = None if to is None and query is None else docs
    k = min(k, len(searched))
    if output and spread.is_folder(output):
        return spread.write_matches(workers, searched, queries, ids, k, chosen, output)
    indices, scores = nearest(searched, queries, k, chosen, n_jobs=jobs, client=workers)

    table, rows, others = match_table(ids, searched.ids, indices, scores)
    if query is not None and indices[0, 0] < 0:
        log.warning("No match: the query shares no term with any document. Stop words do not count.")
    elif len(alone := np.flatnonzero(indices[:, 0] < 0)):
        named = ", ".join(ids[row] for row in alone[:5].tolist()) + ", ..." * (len(alone) > 5)
        log.warning("No match for %s of %s, being empty or sharing no term: %s.", len(alone), len(ids), named)
    if query is None:
        screen = with_snippets(table, text=(corpus, rows), other_text=(searched, others))
    else:
        screen = with_snippets(table.drop("id"), other_text=(searched, others))
    if keep_columns:
        table = table if query is not None else textkin.corpus.keep_columns(table, corpus, rows.tolist())
        table = _with_other_columns(table, searched, others)
    write_result(table, output, [data, to], None if keep_columns else screen)


def match_table(ids: Any, other_ids: Any, indices: Any, scores: Any) -> tuple[pl.DataFrame, Any, pl.Series]:
    """The table, and for each of its rows the positions of the query and of the match."""
    import numpy as np
    import polars as pl

    rows, ranks = np.nonzero((indices >= 0) | (np.arange(indices.shape[1]) == 0))
    others = pl.Series(indices[rows, ranks]).replace(-1, None)
    table = pl.DataFrame(
        {
            "id": pl.Series(ids).gather(rows),
            "other_id": pl.Series(other_ids).gather(others),
            "rank": others * 0 + pl.Series(ranks + 1),
            "score": pl.Series(scores[rows, ranks].round(6), nan_to_null=True),
        }
    )
    return table, rows, others


def _with_other_columns(table: pl.DataFrame, corpus: Corpus, rows: pl.Series) -> pl.DataFrame:
    """Add the matches' columns as other_NAME, except one that only repeats their ids."""
    from textkin.corpus.cells import as_text
    from textkin.corpus.names import distinct

    kept = [c for c in corpus.columns if c.name.casefold() != "id" or as_text(c).to_list() != corpus.ids]
    names = distinct([*table.columns, *(f"other_{column.name}" for column in kept)], "_")[table.width :]
    return table.hstack([column.gather(rows).alias(name) for column, name in zip(kept, names, strict=True)])
