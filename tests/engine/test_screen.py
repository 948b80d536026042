import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracles import ranked
from sklearn.metrics.pairwise import cosine_similarity

import textkin as tk
from textkin.engine import coarse_tiles, index, screen
from textkin.measures import fit_points
from textkin.runtime.jit import kernel


@pytest.fixture(autouse=True)
def small_tiles_and_no_prefix_filter(monkeypatch):
    monkeypatch.setattr(coarse_tiles, "TILE_SIZE", 300)
    monkeypatch.setattr(index, "prefix_filter", lambda *arguments: None)


def random_rows(seed, n_docs=1300, n_terms=2000):
    """Zipf's frequencies, lengths from none to many terms, and weights over a range that the seed picks."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(0, [4, 12, 150][seed % 3], n_docs)
    terms = rng.zipf(rng.uniform(1.05, 1.5), lengths.sum()) % n_terms
    weights = np.exp(rng.normal(0, [0, 0.5, 2][seed // 3 % 3], len(terms)))
    return sp.csr_array((weights, (np.arange(n_docs).repeat(lengths), terms)), (n_docs, n_terms))


def assert_nearest(rows, queries, k):
    scores = cosine_similarity(rows if queries is None else queries, rows).round(12)
    allowed = (scores > 0) & (queries is not None or ~np.eye(*scores.shape, dtype=bool))
    found, expected = tk.nearest(rows, queries, k), ranked(scores, allowed, k, False)
    assert_allclose(found.scores, expected[1], atol=2e-12)
    assert_array_equal(found.indices, expected[0])


@pytest.mark.parametrize("seed", range(9))
def test_nearest_agrees_with_scikit_learn(seed):
    rows = random_rows(seed)
    assert_nearest(rows, None, [10, 1, 17, screen.MOST_WANTED][seed % 4])
    assert_nearest(rows, random_rows(seed + 1, n_docs=150), 5)


@pytest.mark.parametrize("seed", range(9))
def test_pairs_agree_with_scikit_learn(seed):
    rows, threshold = random_rows(seed), [0.5, 0, 1, 0.05][seed % 4]
    scores = np.triu(cosine_similarity(rows).round(12), 1)
    expected = np.nonzero((scores >= threshold) & (scores > 0))
    found = tk.pairs(rows, threshold)
    assert_array_equal(found[:2], expected)
    assert_allclose(found.scores, scores[expected], atol=2e-12)


@pytest.mark.parametrize("measure", ["cosine", "bm25"])
@pytest.mark.parametrize("seed", range(9))
def test_rough_sums_stay_within_their_stated_error(measure, seed):
    points = fit_points(random_rows(seed, n_docs=1000), measure)
    rows, queries, exact = points.rows, points.as_queries, points.block()
    tile, sums = coarse_tiles.coarse_tile(rows, (0, 1000), 2000), coarse_tiles.new_sums(1024)
    for q in np.flatnonzero(~queries.blank)[:100]:
        entries = slice(*queries.indptr[q : q + 2])
        sums.totals[:] = 0
        scale, above, below = rough_sums(queries.terms[entries], queries.values[entries], tile, sums)
        errors = sums.totals[:1000] - scale * exact[q]
        assert -below - 1e-6 <= errors.min() and errors.max() <= above


@kernel(keep=False)
def rough_sums(terms, weights, tile, sums):
    scale, excess, n_lists, n_columns = coarse_tiles.weigh(terms, weights, tile, sums)
    coarse_tiles.add_postings(n_lists, tile, sums)
    coarse_tiles.add_columns(n_columns, tile, sums)
    return scale, excess, n_columns


def test_a_match_too_faint_for_16_bits_is_found():
    rows = sp.hstack([np.full((100, 1), 1e-3), sp.eye_array(100)]).tocsr()
    assert_nearest(rows, None, 3)
    assert len(tk.pairs(rows, 1e-7).left) == 100 * 99 // 2


def test_one_very_long_row_among_short_ones():
    long = np.random.default_rng(0).random((2, coarse_tiles.MOST_TERMS + 500))
    rows = sp.vstack([random_rows(4, 400, long.shape[1]), long]).tocsr()
    assert_nearest(rows, None, 4)
    assert [400, 401] in np.transpose(tk.pairs(rows, 0.7)[:2]).tolist()


def test_weights_whose_squares_underflow_disturb_no_other_row():
    rows = sp.csr_array([[1e-200, 1e-200], [1, 2], [2, 1]])
    assert tk.nearest(rows, k=1).indices[1:].tolist() == [[2], [1]]
