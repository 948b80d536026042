"""The scikit-learn face of `TermModel`."""

from dataclasses import fields
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from textkin.text.language import Stem, StopWords
from textkin.text.matrices import as_csr_matrix
from textkin.text.model import TermModel


class Vectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn texts, or a matrix of counts, into a sparse matrix of term weights.

    The result is a `csr_matrix`, like scikit-learn's, because sparse_dot_topn refuses sparse arrays.

    Parameters
    ----------
    weighting : "binary", "tf", "relative", "tfidf", "tfidf-plain", "sublinear" or "bm25"
    norm : "l2", "l1" or None
        Each row is scaled to length 1 after weighting.
    stop_words : None, a language, a collection of words, or "auto"
    stem : None, a language, or "auto"
        "auto" follows the language of the training texts, and does nothing if that is unclear.
    ngram_range : (shortest, longest)
    min_df, max_df : int or float
        Keep the terms found in at least and at most this number (int) or share (float) of documents.
    max_features : int or None
        Keep only this many terms, those with the largest total counts.
    analyzer : "word" or "char"
        "char" takes n-grams of characters within each word.
    n_jobs : int or None
        Threads; None uses every core. The result is the same for any number.

    Attributes
    ----------
    vocabulary_ : dict from term to column
    idf_ : array of each column's inverse document frequency; ones if the weighting has none
    language_ : the language detected or named, or None
    model_ : the fitted `TermModel`
    """

    stored = ("model_",)

    def __init__(
        self,
        weighting: str = "tfidf",
        norm: str | None = "l2",
        stop_words: StopWords = None,
        stem: Stem = None,
        ngram_range: tuple[int, int] = (1, 1),
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        analyzer: str = "word",
        n_jobs: int | None = None,
    ) -> None:
        self.weighting = weighting
        self.norm = norm
        self.stop_words = stop_words
        self.stem = stem
        self.ngram_range = ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.analyzer = analyzer
        self.n_jobs = n_jobs

    def term_model(self) -> TermModel:
        """A new, unfitted `TermModel` with these settings."""
        names = [setting.name for setting in fields(TermModel) if setting.init]
        return TermModel(**{name: getattr(self, name) for name in names if name != "word_settings"})

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_matrix:
        model = self.term_model()
        rows = model.fit_transform(X)
        self.model_ = model
        return as_csr_matrix(rows)

    def transform(self, X: Any) -> sparse.csr_matrix:
        """Terms that fitting never saw are dropped."""
        return as_csr_matrix(self._fitted().transform(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self._fitted().terms, dtype=object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        return self._fitted().vocabulary

    @property
    def idf_(self) -> np.ndarray:
        weights = self._fitted().weights
        assert weights is not None
        return weights.idf

    @property
    def language_(self) -> str | None:
        return self._fitted().language

    def _fitted(self) -> TermModel:
        if not hasattr(self, "model_"):  # scikit-learn's own test is too slow for every call
            check_is_fitted(self)
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
