"""The score of `predict`, where its input has true labels."""

import logging
from collections import Counter
from typing import Any

from textkin.corpus.names import conventional, name_key
from textkin.corpus.pieces import Pieces
from textkin.corpus.roles import Batches, labels_in

log = logging.getLogger("textkin")

_STEP = 65_536


def remark_on_score(model: Any, table: Pieces, batches: Batches, is_asked: bool) -> None:
    """Labels are in the column that was asked for, else in the one that training used, or one so named."""
    trained_on = [] if is_asked else [name_key(getattr(model, "label_column_", None) or "label")]
    column = conventional(batches.rows.columns, trained_on) or batches.label
    if column is None or not hasattr(model, "classes_"):
        return
    classes, has_classes = set(map(str, model.classes_.tolist())), False
    tally: Counter[tuple[bool, bool]] = Counter()  # by whether a row is right, and whether it was answered
    for found, given in zip(table.cut(_STEP), batches.rows.cut(_STEP), strict=True):
        guesses = found.get_column("best_guess", default=found["prediction"]).to_list()
        answered = found["prediction"].is_not_null().to_list()
        cases = zip(_hashable(labels_in(given[column])), _hashable(guesses), answered, strict=True)
        for (label, guess, is_answered), count in Counter(cases).items():
            if label is not None and label not in batches.table.errors:
                has_classes |= not classes.isdisjoint(_as_set(label))
                tally[guess is not None and _as_set(label) == _as_set(guess), is_answered] += count
    if not has_classes:
        if is_asked:
            log.warning("There is no score, since %r holds none of the model's classes.", column)
        return
    n_right, n_answered = tally[True, True] + tally[True, False], tally[True, True] + tally[False, True]
    score = f"Accuracy against {column!r}: {n_right / tally.total():.1%} on {tally.total():,} labelled rows"
    if "best_guess" in table.columns and n_answered:
        score += f", and {tally[True, True] / n_answered:.1%} on the {n_answered:,} that were answered"
    log.info("%s.", score)


def _hashable(labels: list[Any]) -> list[Any]:
    return [tuple(label) if isinstance(label, list) else label for label in labels]


def _as_set(label: Any) -> set[str]:
    return set(map(str, label if isinstance(label, tuple) else [label]))
