"""What `train` and `cluster` return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from textkin.api.shells import in_shell
from textkin.corpus.destination import PathLike

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


@dataclass(eq=False, repr=False)
class Result:
    table: pl.DataFrame
    summary: str
    fitted: Any
    """The estimator outside its public shell, which may need scikit-learn."""
    page: Callable[..., str]
    """The report, from `text` and optionally the `command` and `source` to show."""

    @cached_property
    def model(self) -> BaseEstimator:
        """The fitted estimator."""
        return in_shell(self.fitted)

    def save(self, path: PathLike) -> None:
        """Write the model, for `predict` and `load`."""
        from textkin.store.models import save

        save(self.fitted, path)

    def to_html(self, path: PathLike, *, text: bool = True) -> None:
        """Write a report: one HTML file that works offline. `text=False` leaves the documents' text out."""
        from textkin.report.page import check_page, write_page

        check_page(path)
        write_page(self.page(text), path)

    def __repr__(self) -> str:
        return self.summary


def remember_input(model: Any, text_columns: Sequence[str], ids: Sequence[str]) -> None:
    """Give a fitted model the names of its text columns and, of its rows' ids, those that it can show."""
    rows = model.example_rows
    model.text_columns_ = list(text_columns)
    model.ids_ = list(ids) if len(rows) == len(ids) else {row: ids[row] for row in rows}
