"""Documents cut into consecutive parts, each small enough for one task."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.distributed.workers import Future, Workers, connect
from textkin.measures.space import unwrap
from textkin.runtime.threads import spans
from textkin.text.inputs import as_texts, is_text
from textkin.text.matrices import as_matrix

# Search has a task for each pair of parts, so with this rule its tasks grow only as fast as the documents.
_ROWS_PER_ROOT = 20


def part_spans(n_docs: int) -> list[tuple[int, int]]:
    """At least one part. They do not depend on the cluster, so neither does any rounding."""
    return spans(n_docs, max(1, _ROWS_PER_ROOT * math.isqrt(n_docs))) or [(0, 0)]


@dataclass(eq=False)
class DocumentParts:
    workers: Workers
    spans: list[tuple[int, int]]
    parts: list[Any]
    """For each span, a future of its texts or matrix, or a function by which a worker reads its texts."""
    n_columns: int | None
    """None for texts."""

    def __len__(self) -> int:
        return self.spans[-1][1]

    def submit(self, number: int, work: Callable[..., Any], *arguments: Any) -> Future:
        """Start `work(the documents of one part, *arguments)`."""
        return self.workers.submit(_on_part, work, self.parts[number], *arguments)

    def map(self, work: Callable[..., Any], *arguments: Any) -> Iterator[Future]:
        return (self.submit(number, work, *arguments) for number in range(len(self.parts)))

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of the texts, in characters."""
        return stack(self.workers.results(self.map(lambda texts: np.fromiter(map(len, texts), np.int32))))

    def take(self, rows: np.ndarray) -> list[str]:
        """The texts of a few rows, which must be sorted."""
        wanted = (rows[slice(*rows.searchsorted(span))] - span[0] for span in self.spans)
        picks = (self.submit(number, _pick, own) for number, own in enumerate(wanted) if len(own))
        return list(chain.from_iterable(self.workers.results(picks)))


def spread(workers: Workers, docs: Any, read_matrix: Callable[[Any], Any] = as_matrix) -> DocumentParts:
    """Send documents from this process to the workers, or point the workers at a `ParquetFolder`."""
    docs = unwrap(docs)
    if isinstance(docs, DocumentParts):
        return docs
    if hasattr(type(docs), "open_on"):
        return docs.open_on(workers)
    docs = as_texts(docs) if is_text(docs) else read_matrix(docs)
    n_docs, n_columns = (len(docs), None) if isinstance(docs, list) else docs.shape
    cuts = part_spans(n_docs)
    return DocumentParts(workers, cuts, [workers.share(docs[start:stop]) for start, stop in cuts], n_columns)


def by_parts(client: Any, method: Callable[[Any], Any], docs: Any) -> Any:
    """`method(docs)`, for a method of a fitted model that treats each document alone."""
    with connect(client) as workers:
        answers = spread(workers, docs).map(lambda part, method: method(part), workers.share(method))
        return stack(workers.results(answers))


def stack(parts: Any) -> Any:
    """Lists, arrays or sparse matrices, one below the other."""
    parts = list(parts)
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    return sp.vstack(parts, "csr") if sp.issparse(parts[0]) else np.concatenate(parts)


def _on_part(work: Callable[..., Any], part: Any, *arguments: Any) -> Any:
    return work(part() if callable(part) else part, *arguments)


def _pick(texts: list[str], rows: np.ndarray) -> list[str]:
    return [texts[row] for row in rows]
