"""The score of `predict`, where its input has true labels."""

import logging
from typing import Any

from textkin.corpus.names import conventional, name_key
from textkin.corpus.pieces import Pieces
from textkin.corpus.roles import Batches, labels_in

log = logging.getLogger("textkin")

_STEP = 65_536


def remark_on_score(model: Any, table: Pieces, batches: Batches, is_asked: bool) -> None:
    """Labels are in the column that was asked for, else in the one that training used, or one so named."""
    trained_on = name_key(getattr(model, "label_column_", None) or "")
    column = (
        trained_on and not is_asked and conventional(batches.rows.columns, [trained_on])
    ) or batches.label
    if column is None or not hasattr(model, "classes_"):
        return
    classes = set(map(str, model.classes_.tolist()))
    n_rows = n_known = n_right = n_answered = n_answered_right = 0
    for found, given in zip(table.cut(_STEP), batches.rows.cut(_STEP), strict=True):
        guesses = found.get_column("best_guess", default=found["prediction"]).to_list()
        for label, guess, is_answered in zip(
            labels_in(given[column]), guesses, found["prediction"].is_not_null(), strict=True
        ):
            if label is not None and str(label) not in batches.table.errors:
                truth = _as_set(label)
                is_right = guess is not None and truth == _as_set(guess)
                n_rows, n_known, n_right = n_rows + 1, n_known + bool(truth & classes), n_right + is_right
                n_answered, n_answered_right = (
                    n_answered + is_answered,
                    n_answered_right + (is_answered and is_right),
                )
    if not n_known:
        if is_asked:
            log.warning("There is no score, since %r holds none of the model's classes.", column)
        return
    score = f"Accuracy against {column!r}: {n_right / n_rows:.1%} on {n_rows:,} labelled rows"
    if "best_guess" in table.columns and n_answered:
        score += f", and {n_answered_right / n_answered:.1%} on the {n_answered:,} that were answered"
    log.info("%s.", score)


def _as_set(label: Any) -> set[str]:
    return set(map(str, label if isinstance(label, list) else [label]))
