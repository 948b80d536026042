"""`textkin predict`."""

import os
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from textkin.cli import options, spread
from textkin.cli.console import log, write_result
from textkin.errors import InputError

if TYPE_CHECKING:
    from textkin.corpus.pieces import Pieces, Spool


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
    from textkin.api.predictions import predict_in_batches, predict_table
    from textkin.corpus.output import keep_all_columns
    from textkin.corpus.pieces import Pieces, Spool
    from textkin.corpus.roles import Batches
    from textkin.runtime.settings import check_number
    from textkin.store.models import read_saved

    spread.check_output(workers, output, [model, data])
    if min_confidence is not None:
        check_number("--min-confidence", min_confidence, 0, 1)
    if measure and ":" not in measure:
        raise InputError("a model keeps the measure that it was trained with; leave out --measure")
    saved = read_saved(model, [type(options.parse_measure(measure))] if measure else [], n_jobs=jobs)
    answer = partial(predict_table, saved, min_confidence=min_confidence, explain=explain)
    spool = click.get_current_context().with_resource(Spool(spills=workers is None))
    found = _read_like_training(spool, data, reading, saved.text_columns, workers)
    table: Any
    if workers is None:
        table = predict_in_batches(answer, found)
    else:
        corpus = found.whole() if isinstance(found, Batches) else found
        spread.check_held("--keep-columns", keep_columns, output, corpus)
        table = Pieces.of(spread.predict_table(workers, answer, corpus, output))
    _remark_on_blanks(table, min_confidence)
    if keep_columns:
        table = keep_all_columns(
            table, found.rows if isinstance(found, Batches) else Pieces.of(found.columns)
        )
    if not spread.is_folder(output):
        write_result(table, output, [model, data])


def _read_like_training(
    spool: Spool, data: str, reading: dict[str, Any], trained_on: list[str], workers: Any
) -> Any:
    """Take the text from the columns that training used, or look for it if the input has none of them.

    Gives `Batches`, or the documents of a folder that only the workers read.
    """
    from textkin.corpus.names import listing, name_key
    from textkin.corpus.reader import read_batches

    def read(text: list[str]) -> tuple[Any, list[str]]:
        asked: dict[str, Any] = reading | {"text": text}
        if workers is not None and os.path.isdir(os.path.expanduser(data)):
            corpus = spread.read_corpus(workers, data, asked)
            return corpus, corpus.columns.columns
        batches = read_batches(spool, data, **asked)
        return batches, batches.rows.columns

    if reading["text"] or not trained_on:
        return read(reading["text"])[0]
    try:
        found, _ = read(trained_on)
    except InputError as error:
        found, columns = read([])
        if not set(map(name_key, trained_on)).isdisjoint(map(name_key, columns)):
            raise InputError(
                f"{error}. The model was trained on {listing(trained_on)}; --text overrides that"
            ) from None
        if len(columns) > 1:
            log.warning("The model was trained on %s, which this input lacks.", listing(trained_on))
        return found
    log.info("Took text from %s, as in training.", listing(trained_on))
    return found


def _remark_on_blanks(table: Pieces, min_confidence: float | None) -> None:
    n_blank = n_doubtful = 0
    for frame in table:
        n_blank += frame["prediction"].null_count()
        n_doubtful += frame["confidence"].filter(frame["prediction"].is_null()).count()
    if n_doubtful:
        log.info("Left blank for a confidence below %g: %d of %d.", min_confidence, n_doubtful, table.height)
    if n_blank > n_doubtful:
        log.warning(
            "Left blank for matching nothing in the model: %d of %d.", n_blank - n_doubtful, table.height
        )
