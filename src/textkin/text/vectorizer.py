"""The scikit-learn face of `TermModel`."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from textkin.text.language import Stem, StopWords
from textkin.text.matrices import as_csr_matrix
from textkin.text.model import TermModel


def in_interface(rows: sparse.csr_array) -> sparse.csr_matrix | sparse.csr_array:
    """The rows in the class that scikit-learn is set to return."""
    return rows if get_config()["sparse_interface"] == "sparray" else as_csr_matrix(rows)


class Vectorizer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn texts, lists of tokens or a matrix of counts, into a sparse matrix of term weights.

    The result is a `csr_matrix` or a `csr_array`, as scikit-learn's `sparse_interface` setting says.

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
    tokenizer : None, or a function from a text in lower case to its tokens
        It replaces textkin's rules for words. A model that holds one cannot be saved.

    Attributes
    ----------
    vocabulary_ : dict from term to column
    idf_ : array of each column's inverse document frequency; ones if the weighting has none
    language_ : the language detected or named, or None
    n_features_in_ : the number of columns, after fitting on a matrix
    model_ : the fitted `TermModel`
    """

    stored = ("model_",)

    def __init__(
        self,
        weighting: Literal["binary", "tf", "relative", "tfidf", "tfidf-plain", "sublinear", "bm25"] = "tfidf",
        norm: Literal["l1", "l2"] | None = "l2",
        stop_words: StopWords = None,
        stem: Stem = None,
        ngram_range: tuple[int, int] = (1, 1),
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        analyzer: Literal["word", "char"] = "word",
        n_jobs: int | None = None,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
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
        self.tokenizer = tokenizer

    def term_model(self) -> TermModel:
        """A new, unfitted `TermModel` with these settings."""
        settings = (setting.name for setting in fields(TermModel) if setting.init)
        return TermModel(**{name: getattr(self, name) for name in settings if hasattr(self, name)})

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> sparse.csr_matrix | sparse.csr_array:
        model = self.term_model()
        rows = model.fit_transform(X)
        self.model_ = model
        return in_interface(rows)

    def transform(self, X: Any) -> sparse.csr_matrix | sparse.csr_array:
        """Terms that fitting never saw are dropped."""
        return in_interface(self._fitted().transform(X))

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

    @property
    def n_features_in_(self) -> int:
        columns = self._fitted().input_columns
        if columns is None:
            raise AttributeError("n_features_in_ is set only by fitting on a matrix")
        return len(columns)

    def _fitted(self) -> TermModel:
        if not hasattr(self, "model_"):  # scikit-learn's own test is too slow for every call
            check_is_fitted(self)
        return self.model_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
