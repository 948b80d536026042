import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.metrics.pairwise import cosine_similarity

import textkin as tk
from textkin.engine import index, prefix
from textkin.measures import Cosine, fit_points


@pytest.fixture
def filters(monkeypatch):
    """Makes the filter pay on any input, and lists the filters that were used."""
    used = []

    def recorded(*arguments):
        used.append(prefix.prefix_filter(*arguments))
        return used[-1]

    for cost in ("_LEAST_SAVING", "_FILTER_ENTRY", "_FILTER_VISIT"):
        monkeypatch.setattr(prefix, cost, 0)
    monkeypatch.setattr(index, "prefix_filter", recorded)
    return used


def families(seed, n_docs=1200, n_terms=900):
    """Counts with Zipf's frequencies, in families of edited copies, with some empty rows."""
    rng = np.random.default_rng(seed)
    rows = np.zeros((n_docs, n_terms))
    for row in range(n_docs):
        if row and rng.random() < 0.6:
            rows[row] = rows[rng.integers(row)] * (rng.random(n_terms) < rng.choice([0.7, 0.9, 1]))
        np.add.at(rows[row], rng.zipf(1.2, rng.choice([0, 1, 3, 30])) % n_terms, 1)
    return sp.csr_array(rows)


def scanned(search):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "prefix_filter", lambda *arguments: None)
        return search()


def assert_same(found, expected):
    assert len(expected.left)
    for column, expected_column in zip(found, expected, strict=True):
        assert_array_equal(column, expected_column, strict=True)


@pytest.mark.parametrize("measure", ["cosine", "dice", "tanimoto", "jaccard"])
@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.8, 1])
def test_own_pairs_are_those_of_the_scan(filters, measure, threshold):
    rows = families(0)
    assert_same(tk.pairs(rows, threshold, measure), scanned(lambda: tk.pairs(rows, threshold, measure)))
    assert filters[0] is not None


def test_signed_rows_agree_with_scikit_learn(filters):
    rows = families(1)
    rows.data *= np.where(np.random.default_rng(0).random(rows.nnz) < 0.1, -1, 1) * (-1.0) ** rows.indices
    left, right, _ = tk.pairs(rows, 0.777)
    assert_array_equal([left, right], np.nonzero(np.triu(cosine_similarity(rows) >= 0.777, 1)))
    assert filters[0] is not None


@pytest.mark.parametrize("measure", ["cosine", "jaccard"])
def test_queries_with_unseen_terms(filters, measure):
    texts = [" ".join(f"w{term}" for term in row.indices) for row in sp.csr_matrix(families(2))]
    points = fit_points(texts[:500], measure)
    queries = points.space.encode(texts[400:], keep_unseen=True)
    expected = scanned(lambda: points.within(queries, threshold=0.6))
    assert_same(points.within(queries, threshold=0.6), expected)
    assert filters[0] is not None


def test_more_pairs_than_one_batch_holds(filters):
    rows = sp.vstack([families(3)[:50]] + [sp.csr_array(np.eye(1, 900, 5))] * 600)
    assert_same(tk.pairs(rows, 0.9, n_jobs=2), scanned(lambda: tk.pairs(rows, 0.9, n_jobs=1)))
    assert filters[0] is not None


def test_a_subclass_does_not_inherit_the_bound():
    class Rescaled(Cosine):
        pass

    assert Cosine().formula.least_cosine(0.8) == 0.8
    assert Rescaled().formula.least_cosine is None
