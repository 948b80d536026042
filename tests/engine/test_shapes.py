"""The shape of a matrix picks the kernel, so random shapes reach paths that no one thought to name."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracles import DISTANCES, ranked

import textkin as tk
from textkin.engine import coarse_tiles, tiles


def any_rows(rng):
    n_docs, n_terms = rng.choice([7, 60, 520, 1500]), rng.choice([5, 40, 70, 600, 20_000])
    lengths = rng.integers(rng.choice([2, 4, 20, 300]), size=n_docs)
    terms = rng.zipf(1.2, lengths.sum()) if rng.random() < 0.5 else rng.integers(n_terms, size=lengths.sum())
    weights = np.exp(rng.normal(0, rng.choice([0, 0.01, 1, 4]), len(terms)))
    rows = sp.csr_array((weights, (np.arange(n_docs).repeat(lengths), terms % n_terms)), (n_docs, n_terms))
    return rows[rng.integers(n_docs // 6, size=n_docs)] if rng.random() < 0.3 else rows


@pytest.mark.parametrize("name", ["cosine", "bm25", "euclidean", "manhattan", "jaccard", "smtp"])
def test_nearest_holds_the_best_of_pairwise(name, monkeypatch):
    monkeypatch.setattr(tiles, "_CACHE_BYTES", 2000)
    monkeypatch.setattr(coarse_tiles, "TILE_SIZE", 400)
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = any_rows(rng)
        k, asked = rng.choice([1, 5, 40]), np.arange(0, rows.shape[0], rows.shape[0] // 30 + 1)
        scores = tk.pairwise(rows[asked], rows, name)
        allowed = (asked[:, None] != np.arange(rows.shape[0])) & (name in DISTANCES or scores != 0)
        indices, found = (part[asked] for part in tk.nearest(rows, k=k, measure=name))
        assert_allclose(
            found, ranked(scores, allowed, k, name in DISTANCES)[1], 1e-7, 1e-8, err_msg=str(seed)
        )
        listed = np.where(indices < 0, np.nan, np.take_along_axis(scores, indices, axis=1))
        assert_allclose(found, listed, 1e-7, 1e-8, err_msg=str(seed))
