"""`suggest`."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from textkin.api.data import Reading, read_on, word_settings
from textkin.corpus import Data
from textkin.corpus.destination import PathLike
from textkin.corpus.label_sheets import AT_RANDOM, Classes, Labelled, Sheets, with_sheets
from textkin.corpus.sheets import as_typed, read_sheet
from textkin.errors import InputError, option
from textkin.learn.classify.auto.classifier import BlendClassifier
from textkin.learn.classify.picking import MOST_CANDIDATES, covering, likely_mislabelled
from textkin.learn.classify.rows import take_rows
from textkin.measures.fitting import fit_points
from textkin.runtime.settings import check_seed, check_whole
from textkin.search.copies import copy_groups

log = logging.getLogger("textkin")

_RANDOM_SHARE, _SUSPECT_SHARE = 0.3, 0.1
_MOST_READ = 20_000  # unlabelled rows
_LONGEST_TEXT = 2000
_SURE, _CLOSE = 0.8, 0.5
_LEAST_GAIN = 0.01


def suggest(
    data: Data,
    *,
    labels: Sheets = None,
    classes: Classes = None,
    n: int = 50,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Up to `n` rows that are most worth labelling next: `id, text, label, guess, reason`.

    `label` is blank, to be filled in and handed back as `labels`, here and to `train`, which describes that
    and `classes`. Keep `reason`: it tells `train` which rows were picked at random, and so give a fair score.
    """
    n, seed = check_whole("n", n), check_seed(seed, "seed")
    given = with_sheets(read_on(None, data, **reading), labels, classes)
    corpus = given.corpus
    if corpus.texts is None:
        raise InputError("the documents are a matrix, which leaves a person nothing to read and label")
    known = corpus.labels or [None] * len(corpus)
    if any(isinstance(label, list) for label in known):
        raise InputError("`suggest` takes one label a document, and these have lists")
    labelled = np.flatnonzero([label is not None for label in known])
    random = np.random.default_rng([seed, len(labelled)])
    others = np.flatnonzero(
        [label is None and bool(text.strip()) for label, text in zip(known, corpus.texts, strict=True)]
    )
    rows = np.concatenate([labelled, random.permutation(others)[:_MOST_READ]])
    # From here on, documents are known by their place in `rows`.
    texts, known, n_labelled = take_rows(corpus.texts, rows), take_rows(known, rows), len(labelled)
    groups = copy_groups(texts, jobs)
    firsts = np.sort(np.unique(groups, return_index=True)[1])
    fresh = firsts[firsts >= n_labelled]

    names = sorted({*filter(None, known), *given.classes})
    reasons: dict[int, str] = {}
    chances = np.zeros((len(rows), 0))
    if len(names) > 1:
        fit = partial(
            _fit,
            texts,
            groups,
            given,
            BlendClassifier("fast", language=language, ignore=ignore, random_state=seed, n_jobs=jobs),
        )
        model = fit(known)
        chances = model.predict_proba(texts)
        if model.validation_proba_ is not None:
            chances[:n_labelled] = model.validation_proba_
            # A row that has been looked at twice is not asked about again.
            is_open = np.isin(np.arange(n_labelled), firsts) & ~given.confirmed[labelled]
            suspects = likely_mislabelled(model.targets_.codes, chances[:n_labelled], is_open)
            for place in suspects[: n if not len(fresh) else int(n * _SUSPECT_SHARE)].tolist():
                reasons[place] = f"labelled {known[place]}, perhaps wrongly"
        _remark_on_progress(fit, known, given.sources[labelled], texts, chances, names)

    count = min(n - len(reasons), len(fresh))
    if count > MOST_CANDIDATES:
        raise InputError(
            f"a sheet may have at most {MOST_CANDIDATES:,} rows; several rounds teach more than one"
        )
    n_random = round(count * _RANDOM_SHARE)
    if count > n_random:
        candidates = fresh[n_random : n_random + MOST_CANDIDATES]
        points = fit_points(texts, "learned", word_settings(language, ignore), jobs)
        for place, share in covering(points, candidates, np.arange(n_labelled), chances, count - n_random):
            reasons[place] = _reason(chances[place], names, max(1, round(share * len(others))))
    reasons |= dict.fromkeys(fresh[:n_random].tolist(), AT_RANDOM)
    if len(reasons) < n:
        log.info(
            "There are only %d rows to suggest; any other is labelled, empty or a near copy.", len(reasons)
        )

    # Mixed, so that a sheet that is only half filled in has its share of each kind.
    places = random.permutation(list(reasons)).astype(np.int64).tolist()
    guesses = [names[chances[place].argmax()] if chances.size else None for place in places]
    return pl.DataFrame(
        {
            "id": [corpus.ids[rows[place]] for place in places],
            "text": [
                texts[place][:_LONGEST_TEXT] + "…" * (len(texts[place]) > _LONGEST_TEXT) for place in places
            ],
            "label": [None] * len(places),
            "guess": guesses,
            "reason": [reasons[place] for place in places],
        },
        schema={
            "id": pl.String,
            "text": pl.String,
            "label": pl.String,
            "guess": pl.Enum(names),
            "reason": pl.String,
        },
    )


def _fit(
    texts: list[str], groups: np.ndarray, given: Labelled, model: BlendClassifier, labels: list[Any]
) -> BlendClassifier:
    return model.fit(texts, labels, groups=groups, classes=given.classes)


def _reason(chances: np.ndarray, names: list[str], n_alike: int) -> str:
    alike = f"stands for about {n_alike:,} rows" if n_alike > 1 else "unlike the other rows"
    if not len(chances) or chances.max() >= _SURE:
        return alike
    second, first = np.argsort(chances, kind="stable")[-2:]
    doubt = f"could be {names[second]}" if chances[second] >= _CLOSE * chances[first] else "unsure"
    return f"{doubt}; {alike}"


def _remark_on_progress(
    fit: Callable[[list[Any]], BlendClassifier],
    labels: list[Any],
    sheets: np.ndarray,
    texts: list[str],
    chances: np.ndarray,
    names: list[str],
) -> None:
    """Fit again without the latest labels, and weigh both models' guesses by what is believed now.

    That takes thousands of unlabelled rows as witnesses, where the random ones are too few to show a point.
    """
    n_labelled = len(sheets)
    if n_labelled < 4 * len(names) or n_labelled == len(texts):
        return
    # The last sheet, but between a quarter and a half: a few labels never change much.
    n_latest = int(np.clip(np.count_nonzero(sheets == sheets.max()), n_labelled // 4, n_labelled // 2))
    latest = set(np.lexsort((np.random.default_rng(0).random(n_labelled), sheets))[-n_latest:].tolist())
    earlier = [None if place in latest else label for place, label in enumerate(labels)]
    if len(set(earlier) - {None}) < 2:
        return
    now = chances[n_labelled:]
    before = np.searchsorted(names, fit(earlier).predict(texts[n_labelled:]))
    gain = np.mean(now.max(axis=1) - now[np.arange(len(now)), before])
    log.info(
        "The last %s labels changed %.1f%% of the guesses. %s",
        f"{n_latest:,}",
        100 * np.mean(before != now.argmax(axis=1)),
        "More labels should still help." if gain >= _LEAST_GAIN else "More labels have stopped helping.",
    )


def check_unfilled(path: PathLike) -> None:
    """Running the same command again must not write over an hour of labelling."""
    is_filled = False
    with suppress(InputError):
        rows = read_sheet(path, ())[1]
        is_filled = {"label", "guess"} <= set(rows.columns) and as_typed(rows["label"]).count() > 0
    if is_filled:
        raise InputError(
            f"{path} has labels filled in; hand it to {option('labels')}, and write to a new file"
        )
