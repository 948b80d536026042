"""`load`."""

from collections.abc import Iterable

from sklearn.base import BaseEstimator

from textkin.api.shells import shell_of
from textkin.corpus.destination import PathLike
from textkin.measures.base import Measure
from textkin.store.models import read_model


def load(path: PathLike, *, measures: Iterable[type[Measure]] = ()) -> BaseEstimator:
    """The estimator in a file that `save`, `textkin train` or `textkin cluster --save` wrote.

    Loading runs no code from the file. If the model uses a measure that you declared, pass its class in
    `measures`. A damaged, foreign or newer file raises InputError.
    """
    return read_model(path, measures, shell_of)
