"""Members weigh only the words that they know, so they can be sure of a text of which they know next to nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from textkin.engine.rows import with_values
from textkin.text.model import TermModel
from textkin.text.weights import document_frequencies

_OPENING = 1000  # characters that are enough to tell
_SAMPLE = 2000
_UNUSUAL, _HIGHEST_BAR = 0.01, 0.7
_STRANGE = 0.7  # of the bar
_LEAST_TRUST = 0.2


@dataclass(eq=False)
class Familiarity:
    """The share of a text's words, by idf, that training had."""

    model: TermModel
    idf: np.ndarray
    """For each term, and last for any other word."""
    bar: float
    """The share that nearly every training text reaches among the others."""

    stored = ("model", "idf", "bar")

    @classmethod
    def fit(cls, model: TermModel, rows: sparse.csr_array, texts: list[str]) -> Familiarity:
        """`rows` are the `texts` under `model`."""
        frequencies = np.append(document_frequencies(rows), 0)
        fitted = cls(model, np.log((len(texts) + 1) / (frequencies + 0.5)).astype(np.float16), 0.0)
        sample = texts[:: -(-len(texts) // _SAMPLE)]
        shares = fitted._shares(sample, frequencies > model.min_df)
        if len(shares := shares[~np.isnan(shares)]):
            fitted.bar = min(float(np.quantile(shares, _UNUSUAL)), _HIGHEST_BAR)
        return fitted

    def trust(self, texts: list[str]) -> np.ndarray:
        """What each text's confidence is multiplied by: 1 from the bar up."""
        if not self.bar:
            return np.ones(len(texts))
        shares = self._shares(texts, np.arange(len(self.idf)) < len(self.idf) - 1)
        return ((np.nan_to_num(shares) / self.bar - _STRANGE) / (1 - _STRANGE)).clip(_LEAST_TRUST, 1)

    def _shares(self, texts: list[str], is_known: np.ndarray) -> Any:
        rows = self.model.transform([text[:_OPENING] for text in texts], keep_unseen=True)
        idf = self.idf.take(rows.indices, mode="clip").astype(np.float64)
        known = with_values(rows, idf * is_known.take(rows.indices, mode="clip")).sum(axis=1)
        with np.errstate(invalid="ignore"):
            return known / with_values(rows, idf).sum(axis=1)
