"""Does a measure obey the four metric axioms on these documents?"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from textkin.measures.fitting import fit_points
from textkin.measures.space import Points, unwrap
from textkin.runtime.settings import check_whole
from textkin.search.copies import identical_groups
from textkin.text.inputs import as_texts, is_text

_TOLERANCE = 1e-9
_NEIGHBORS_PER_SEED = 4


class Axiom(NamedTuple):
    name: str
    holds: bool
    """True means that no counterexample was found among the documents tried, which is no proof."""
    rows: tuple[int, ...]
    """The counterexample's x, y and z."""
    counterexample: str | None
    n_tried: int


def check_metric(
    docs: Any,
    measure: Any = "cosine",
    *,
    max_docs: int = 500,
    vectorizer: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> list[Axiom]:
    """Test non-negativity, identity, symmetry and the triangle inequality on the distance, or 1 - similarity.

    Every pair and triple of up to `max_docs` non-empty documents is tried. From more, it takes random ones
    with their nearest neighbours, since that is where a triangle breaks. Two documents are the same when
    their rows of weights are.
    """
    docs = as_texts(docs) if is_text(docs := unwrap(docs)) else docs
    points = fit_points(docs, measure, vectorizer, n_jobs)
    rows = _choose_rows(points, check_whole("max_docs", max_docs, 3), np.random.default_rng(random_state))
    tried = points[rows]
    d = points.measure.to_distance(tried.block())
    groups = identical_groups(tried.features if sp.issparse(tried.features) else [docs[row] for row in rows])
    if sp.issparse(tried.features):
        groups[np.diff(tried.features.indptr) == 0] = -1  # the origin is one point
    is_same, slack = groups[:, None] == groups, _TOLERANCE * np.abs(d).max(initial=0)

    def axiom(name: str, excess: np.ndarray, describe: Any) -> Axiom:
        if not excess.max(initial=0) > slack:
            return Axiom(name, True, (), None, len(rows))
        at, text = describe(*np.unravel_index(excess.argmax(), excess.shape))
        return Axiom(name, False, tuple(rows[list(at)].tolist()), text, len(rows))

    shortest = np.array([(row[:, None] + d).min(axis=0) for row in d]).reshape(d.shape)

    def detour(x: int, z: int) -> tuple[tuple[int, ...], str]:
        y = int((d[x] + d[:, z]).argmin())
        return (x, y, z), f"d(x,z) = {d[x, z]:.6g} > d(x,y) + d(y,z) = {d[x, y]:.6g} + {d[y, z]:.6g}"

    def identity(x: int, y: int) -> tuple[tuple[int, ...], str]:
        return (x, y), f"d(x,y) = {d[x, y]:.6g}, but x and y {'are the same' if is_same[x, y] else 'differ'}"

    return [
        axiom("non-negativity", -d, lambda x, y: ((x, y), f"d(x,y) = {d[x, y]:.6g}")),
        axiom("identity", np.where(is_same, np.abs(d), np.where(d == 0, np.inf, 0)), identity),
        axiom("symmetry", d - d.T, lambda x, y: ((x, y), f"d(x,y) = {d[x, y]:.6g}, d(y,x) = {d[y, x]:.6g}")),
        axiom("triangle inequality", d - shortest, detour),
    ]


def _choose_rows(points: Points, most: int, rng: np.random.Generator) -> np.ndarray:
    rows = np.flatnonzero(~points.blank)
    if len(rows) <= most:
        return rows
    seeds = rng.choice(rows, most, replace=False)
    found = np.c_[seeds, points.nearest(points[seeds], _NEIGHBORS_PER_SEED).indices].ravel()
    return np.sort(list(dict.fromkeys(found[found >= 0].tolist()))[:most])
