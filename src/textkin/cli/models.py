"""What the commands that fit or use a model share."""

import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textkin.choose.learners import get_learner
from textkin.cli import options
from textkin.cli.console import log
from textkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from textkin.corpus import Corpus

_SET_BY_OPTIONS = {"measure", "vectorizer", "random_state", "n_jobs", "n_clusters"}


def build_learner(spelling: str, task: str, measure: str | None, seed: int, jobs: int | None) -> Any:
    """The estimator for a NAME with any settings in brackets, as in knn(n_neighbors=5)."""
    name, settings = options.name_and_settings(spelling)
    learner = get_learner(name, task)
    model = learner.build(random_state=seed, n_jobs=jobs)
    known = model.get_params(deep=False)
    if measure:
        if "measure" not in known:
            raise InputError(f"{learner.name} takes no measure; leave out --measure")
        model.set_params(measure=options.parse_measure(measure))
    options.check_settings(learner.name, settings, known.keys() - _SET_BY_OPTIONS)
    return model.set_params(**settings)


def read_like_training(
    data: str, reading: dict[str, Any], trained_on: list[str], workers: Any = None
) -> "Corpus":
    """Take the text from the columns that training used, or look for it if the input has none of them."""
    from textkin.corpus.names import listing, name_key

    if reading["text"] or not trained_on:
        return options.read_corpus(data, reading, workers)
    piped = sys.stdin.buffer.read() if data == "-" else None

    def read(text: list[str]) -> "Corpus":
        if piped is not None:  # so that it can be read twice
            sys.stdin = io.TextIOWrapper(io.BytesIO(piped))
        return options.read_corpus(data, reading | {"text": text}, workers)

    try:
        corpus = read(trained_on)
    except InputError as error:
        corpus = read([])
        if not set(map(name_key, trained_on)).isdisjoint(map(name_key, corpus.columns.columns)):
            raise InputError(
                f"{error}. The model was trained on {listing(trained_on)}; --text overrides that"
            ) from None
        if corpus.columns.width > 1:
            log.warning("The model was trained on %s, which this input lacks.", listing(trained_on))
        return corpus
    log.info("Took text from %s, as in training.", listing(trained_on))
    return corpus


def answer_in_pieces(
    answer: Callable[["Corpus"], "pl.DataFrame"], data: str, reading: dict[str, Any], trained_on: list[str]
) -> "pl.DataFrame | None":
    """`answer(read_like_training(...))` without holding the texts, or None if the input does not allow that."""
    from textkin.corpus.names import listing
    from textkin.corpus.pieces import map_pieces

    if any(map(reading.get, ("format", "encoding", "sheet"))):
        return None
    table = map_pieces(answer, data, reading["text"] or trained_on, reading.get("label"), reading["id"])
    if table is not None and trained_on and not reading["text"]:
        log.info("Took text from %s, as in training.", listing(trained_on))
    return table


def check_model_path(save: str | None, output: str | None, data: str | None) -> None:
    from textkin.corpus import check_destination
    from textkin.corpus.formats import named_format

    if save is not None:
        check_destination(save, [data])
        if output is not None and os.path.realpath(save) == os.path.realpath(output):
            raise InputError(f"--save and -o both name {output}; give the model a file of its own")
        if named_format(save) in ("csv", "tsv", "xlsx", "json", "jsonl", "parquet"):
            raise InputError(f"{save} is a table's name, but this writes a model; end the name with .textkin")
