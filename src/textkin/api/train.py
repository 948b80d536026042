"""`train`."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from textkin.api.data import Reading, read_on, word_settings
from textkin.api.results import Result, remember_input
from textkin.corpus import Corpus, Data
from textkin.corpus.label_sheets import IN_ONE_TABLE, Classes, Sheets, with_sheets
from textkin.corpus.names import listing
from textkin.errors import InputError, option
from textkin.evaluate.targets import Targets, read_labels
from textkin.learn.classify.auto.classifier import BlendClassifier
from textkin.learn.classify.auto.recipe import EffortName
from textkin.learn.classify.held_out import cross_validate, groups_per_stratum, held_out_score, why_no_score
from textkin.learn.classify.rows import take_rows
from textkin.learn.classify.weighting import ClassWeight
from textkin.learn.learners import build_learner
from textkin.measures.base import Measure
from textkin.runtime.settings import check_seed
from textkin.search.copies import copy_groups

log = logging.getLogger("textkin")


def train(
    data: Data,
    *,
    labels: Sheets = None,
    classes: Classes = None,
    effort: EffortName | None = None,
    embed: bool = False,
    embed_model: str | os.PathLike[str] | None = None,
    learner: str | None = None,
    measure: str | Measure | None = None,
    class_weight: ClassWeight = None,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Learn the labels in `data`, and score that on held-out rows.

    The model is an `AutoClassifier`, which also learns from the rows whose label is blank. `learner` or
    `measure` picks one plain learner in its place. The result's table has `id, label, prediction,
    confidence`; a prediction comes from a model that learned neither that row's label nor a near copy's.

    `labels` is a sheet of `id, label`, or a list of them: what `suggest` gave, filled in, or corrected
    predictions. `classes` is a sheet of `name` and perhaps `words`, a list of names, or a dict from name to
    words. A class that it names needs no labelled row.
    """
    seed = check_seed(seed, "seed")
    if not isinstance(reading.get("label"), str | None):
        raise InputError(f"{option('label')} names a column. {IN_ONE_TABLE}")
    model: Any
    if is_plain := bool(measure) or (learner or "auto").strip().lower() != "auto":
        if effort or embed or embed_model:
            raise InputError(
                f"{option('effort')} and {option('embed')} are for the default blend; "
                f"leave out {option('learner')} and {option('measure')}"
            )
        if classes is not None:
            raise InputError(
                f"{option('classes')} is for the default blend; leave out {option('learner')} and {option('measure')}"
            )
        words = word_settings(language, ignore)
        model = build_learner(
            learner or "knn", "classify", measure, class_weight=class_weight, vectorizer=words, n_jobs=jobs
        )
        if class_weight and not model.class_weight:
            raise InputError(f"{learner} weighs every class alike; leave out {option('class_weight')}")
    else:
        model = BlendClassifier(
            effort or "normal",
            embed=embed_model or embed,
            class_weight=class_weight,
            language=language,
            ignore=ignore,
            random_state=seed,
            n_jobs=jobs,
        )
    corpus, named, picked, corrected, *_ = with_sheets(read_on(None, data, **reading), labels, classes)
    rows = groups = np.empty(0, np.int64)
    if not named or any(corpus.labels or ()):
        rows, targets = _labelled(corpus, bool(named))
        groups = copy_groups(take_rows(corpus.docs, rows), jobs)
        _remark_on_rows(corpus, rows, targets, groups, bool(named))

    if is_plain:
        model.fit(corpus)
        under = f" under {model.space_.measure}" if "measure" in model.get_params() else ""
        log.info("Learner: %s%s", learner or "knn", under)
        probabilities = cross_validate(model, corpus.docs, groups, seed)
        model.validation_proba_ = None if probabilities is None else probabilities.astype(np.float32)
    else:
        of_every_row = np.full(len(corpus), -1)
        of_every_row[rows] = groups
        probabilities = model.fit(
            corpus, groups=of_every_row, classes=named, corrected=corrected
        ).validation_proba_
        log.info("Blend: %s", model.description_)
    if picked.any():
        model.scored_ = ~picked[rows]
        if not is_plain:
            model.validation_score_ = held_out_score(model, probabilities)
    model.label_column_ = corpus.label_column
    _remark_on_unlabelled(take_rows(corpus.ids, np.delete(np.arange(len(corpus)), rows)), model)
    _remark_on_corrections(model, corpus, np.flatnonzero(corrected))
    remember_input(model, corpus.text_columns, corpus.ids)
    page = partial(_page, model, probabilities, corpus)
    return Result(_table(model, probabilities, corpus), _summary(model, probabilities), model, page)


def _labelled(corpus: Corpus, has_names: bool) -> tuple[np.ndarray, Targets]:
    if corpus.labels is None:
        raise InputError(
            f"no column holds labels; choose among {listing(corpus.columns.columns)} with {option('label')}, "
            "or for a folder put each class in a subfolder. "
            f"With no labels yet, name the classes with {option('classes')}, or start with `suggest`"
        )
    if not any(corpus.labels):
        raise InputError(f"every label is blank; choose another column with {option('label')}")
    rows, targets = read_labels(corpus.labels, len(corpus))
    if not targets.is_multilabel and len(targets.classes) == 1 and not has_names:
        blanks = ". A blank label means unlabelled, so name the other class" * (len(rows) < len(corpus))
        raise InputError(
            f"every document has the label {str(targets.classes[0])!r:.60}; "
            f"training needs two or more classes{blanks}"
        )
    if not targets.is_multilabel and len(targets.classes) == len(corpus) > 20:
        raise InputError(
            f"every document has a different label; name the column of classes with {option('label')}"
        )
    return rows, targets


def _remark_on_rows(
    corpus: Corpus, rows: np.ndarray, targets: Targets, groups: np.ndarray, has_names: bool
) -> None:
    if corpus.texts is not None:
        texts = take_rows(corpus.texts, rows)
        if texts.count(texts[0]) == len(texts) and not has_names:
            raise InputError(f"every document has the same text; choose another column with {option('text')}")
        if n_empty := sum(not text.strip() for text in texts):
            log.warning(
                "Rows with no text can only be guessed, which lowers the score: %d of %d.", n_empty, len(rows)
            )
    if not (targets.is_multilabel or has_names) and (
        lone := targets.classes[groups_per_stratum(targets.codes, groups) == 1].tolist()
    ):
        log.warning(
            "Classes with one document, or only near copies of one, are hard to learn and count as misses: %s.",
            listing(lone, 5),
        )


def _remark_on_unlabelled(ids: list[str], model: Any) -> None:
    counts = f"{len(ids):,} of {model.n_rows_:,} rows"
    if model.n_unlabelled_:
        used = (
            "their text"
            if model.n_unlabelled_ == len(ids)
            else f"the text of {model.n_unlabelled_:,} of them"
        )
        log.info("%s have no label; learned from %s too.", counts, used)
    elif ids:
        log.warning("Left out %s, whose label is blank: %s.", counts, listing(ids, 5))


def _remark_on_corrections(model: Any, corpus: Corpus, rows: np.ndarray) -> None:
    if len(rows) and corpus.labels:
        found = model.answer(take_rows(corpus.docs, rows)).predictions
        same = set if model.targets_.is_multilabel else str
        pairs = zip(rows.tolist(), found, strict=True)
        if wrong := [corpus.ids[row] for row, label in pairs if same(label) != same(corpus.labels[row])]:
            log.warning(
                "These corrections still come out otherwise; check the labels of texts like them: %s.",
                listing(wrong, 5),
            )


def _table(model: Any, probabilities: np.ndarray | None, corpus: Corpus) -> pl.DataFrame:
    targets = model.targets_
    kind = pl.List(pl.String) if targets.is_multilabel else pl.String
    table = pl.DataFrame(
        {"id": corpus.ids, "label": pl.Series(corpus.labels or [None] * len(corpus), dtype=kind)}
    )
    if probabilities is None:
        return table.with_columns(prediction=pl.lit(None, kind), confidence=pl.lit(None, pl.Float64))
    codes = model.decide(probabilities)
    found = pl.DataFrame(
        {
            "prediction": pl.Series(targets.names(codes), dtype=kind),
            "confidence": targets.chance_of(codes, probabilities).astype(np.float64).round(6),
        }
    )
    places = pl.repeat(None, len(corpus), dtype=pl.Int64, eager=True).scatter(
        model.labelled_rows_, np.arange(len(codes))
    )
    return table.hstack([column.gather(places) for column in found])


def _summary(model: Any, probabilities: np.ndarray | None) -> str:
    targets, score = model.targets_, held_out_score(model, probabilities)
    n_classes = len(targets.classes)
    size = f"{len(targets) or model.n_rows_:,} documents"
    size += (
        f" with {n_classes:,} label{'s' * (n_classes > 1)}"
        if targets.is_multilabel
        else f" in {n_classes:,} classes"
    )
    if score is None:
        ranks = " Its confidence only ranks." * (probabilities is None)
        return f"No held-out score for {size}: {why_no_score(model)}.{ranks}"
    if (n_scored := len(targets[model.scored_])) < len(targets):
        # Agresti and Coull's interval, which does not vanish at 100%.
        middle = (score * n_scored + 2) / (n_scored + 4)
        margin = 2 * np.sqrt(middle * (1 - middle) / (n_scored + 4))
        return (
            f"Held-out {'micro F1' if targets.is_multilabel else 'accuracy'}: {score:.1%} (±{margin:.0%}) on the "
            f"{n_scored:,} that are a fair sample, of {size}."
        )
    if targets.is_multilabel:
        return f"Held-out micro F1: {score:.1%} on {size}."
    return (
        f"Held-out accuracy: {score:.1%} on {size} (the commonest class alone: {targets.priors.max():.1%})."
    )


def _page(model: Any, probabilities: np.ndarray | None, corpus: Corpus, text: bool, **shown: str) -> str:
    from textkin.api.shells import in_shell
    from textkin.report.pages.train import train_page

    return train_page(in_shell(model), probabilities, corpus, text, **shown)
