"""The public `Vectorizer`."""

from typing import Any, Self

from scipy import sparse

from textkin import distributed
from textkin.text import vectorizer


class Vectorizer(vectorizer.Vectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    __doc__ = vectorizer.Vectorizer.__doc__

    def fit(self, X: Any, y: Any = None, *, client: Any = None) -> Self:
        """`client`, a Dask client or a scheduler's address, does the work on that cluster."""
        if client is None:
            return super().fit(X)
        with distributed.connect(client) as workers:
            self.model_ = distributed.fit_terms(distributed.spread(workers, X), self.term_model())
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, client: Any = None
    ) -> sparse.csr_matrix | sparse.csr_array:
        if client is None:
            return super().fit_transform(X)
        with distributed.connect(client) as workers:
            docs = distributed.spread(workers, X)
            return self.fit(docs, client=workers).transform(docs, client=workers)

    def transform(self, X: Any, *, client: Any = None) -> sparse.csr_matrix | sparse.csr_array:
        """Terms that fitting never saw are dropped."""
        if client is None:
            return super().transform(X)
        # The caller's scikit-learn settings choose the sparse class, not the workers'.
        return type(super().transform([]))(distributed.by_parts(client, self.model_.transform, X))
