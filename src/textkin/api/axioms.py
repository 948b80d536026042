"""`metric_axioms`, the twin of `textkin measures DATA`."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from textkin.api.data import Reading, word_settings
from textkin.corpus import Data, read
from textkin.evaluate.axioms import check_metric
from textkin.measures.base import Measure
from textkin.measures.lookup import catalogue, resolve_measure
from textkin.runtime.settings import check_seed


def metric_axioms(
    data: Data,
    *,
    measure: str | Measure | Sequence[str | Measure] = (),
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """`check_metric` for each measure, by default those that `compare` tries.

    The columns are `measure, axiom, holds, tried, ids, counterexample`.
    """
    chosen = list(map(resolve_measure, [measure] if isinstance(measure, str | Measure) else measure))
    words, seed = word_settings(language, ignore), check_seed(seed, "seed")
    corpus = read(data, **reading)
    is_signed = corpus.matrix is not None and corpus.matrix.data.min(initial=0) < 0
    usual = (kind() for kind in catalogue().values() if kind.by_default and (kind.signed or not is_signed))
    rows = [
        {
            "measure": str(one),
            "axiom": axiom.name,
            "holds": axiom.holds,
            "tried": axiom.n_tried,
            "ids": ", ".join(
                f"{name}={corpus.ids[row]}" for name, row in zip("xyz", axiom.rows, strict=False)
            )
            or None,
            "counterexample": axiom.counterexample,
        }
        for one in chosen or usual
        for axiom in check_metric(corpus, one, vectorizer=words, random_state=seed, n_jobs=jobs)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
