"""`textkin predict`."""

from functools import partial
from typing import Any

import click

from textkin.cli import options, spread
from textkin.cli.console import log, write_result
from textkin.cli.models import answer_in_pieces, read_like_training


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--min-confidence", type=float, metavar="P", help="Leave the prediction blank below this, 0 to 1."
)
@click.option("--explain", is_flag=True, help="Add the terms and training documents behind each prediction.")
@click.option("--measure", metavar="MODULE:CLASS", help="Your own measure's class, if the model uses one.")
@options.keep_columns
@options.reading
@options.output
@options.jobs
@spread.scheduler
def predict(
    model: str,
    data: str,
    min_confidence: float | None,
    explain: bool,
    measure: str | None,
    keep_columns: bool,
    output: str | None,
    jobs: int | None,
    workers: Any,
    **reading: Any,
) -> None:
    """Give each document of DATA a label or a cluster, by a saved MODEL.

    The text comes from the columns that the model was trained on, unless --text names others.

    \b
    Example:
      textkin predict router.textkin new.csv --min-confidence 0.8 -o routed.xlsx
    """
    import textkin.corpus
    from textkin.errors import InputError
    from textkin.jobs.predictions import predict_table
    from textkin.runtime.settings import check_number
    from textkin.store.models import read_saved

    spread.check_output(workers, output, [model, data])
    if min_confidence is not None:
        check_number("--min-confidence", min_confidence, 0, 1)
    if measure and ":" not in measure:
        raise InputError("a model keeps the measure that it was trained with; leave out --measure")
    saved = read_saved(model, [type(options.parse_measure(measure))] if measure else [], n_jobs=jobs)
    answer = partial(predict_table, saved, min_confidence=min_confidence, explain=explain)
    table = None if workers or keep_columns else answer_in_pieces(answer, data, reading, saved.text_columns)
    if table is None:
        corpus = read_like_training(data, reading, saved.text_columns, workers)
        spread.check_held("--keep-columns", keep_columns, output, corpus)
        table = answer(corpus) if workers is None else spread.predict_table(workers, answer, corpus, output)
    n_blank = table["prediction"].null_count()
    n_doubtful = (table["prediction"].is_null() & table["confidence"].is_not_null()).sum()
    if n_doubtful:
        log.info("Left blank for a confidence below %g: %d of %d.", min_confidence, n_doubtful, len(table))
    if n_blank > n_doubtful:
        log.warning(
            "Left blank for matching nothing in the model: %d of %d.", n_blank - n_doubtful, len(table)
        )
    if keep_columns:
        table = textkin.corpus.keep_columns(table, corpus)
    if not spread.is_folder(output):
        write_result(table, output, [model, data])
