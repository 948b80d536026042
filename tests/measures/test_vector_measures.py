import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracles import DISTANCES, FORMULAS, WORKED, literal, matches, random_counts, ranked

import textkin as tk
from textkin.engine import index, tiles
from textkin.measures import SMTP, PairwiseAdaptive, catalogue

EXAMPLES = [
    ("euclidean", 0, 1, 3.741657), ("manhattan", 0, 1, 6), ("cosine", 0, 1, 0.327327), ("jaccard", 0, 1, 0.5),
    ("tanimoto", 0, 1, 0.176471), ("dice", 0, 1, 0.3), ("pearson", 0, 1, -0.412514), ("fuzzy", 0, 1, 0.25),
    ("jensen-shannon", 0, 1, 0.510360), ("it-sim", 0, 1, 0.395854), (PairwiseAdaptive(2), 0, 1, 0.248069),
    ("smtp", 0, 1, 0.470362), (SMTP(0.0001), 0, 1, 0.440729), ("huang-kl", 0, 1, 0.072820), ("huang-kl", 1, 3, 0),
    ("euclidean", 1, 3, 5.916080), ("manhattan", 1, 3, 11), ("pearson", 1, 3, -0.763763),
    ("jensen-shannon", 1, 3, 1), ("bm25", 1, 0, 1.165537), ("bm25", 0, 1, 1.606518),
    ("cosine", 0, 2, 0.692935), ("cosine", 0, 3, 0.297775), ("cosine", 1, 2, 0.577350), ("cosine", 1, 3, 0),
    ("cosine", 2, 3, 0.087538),
]  # fmt: skip


@pytest.mark.parametrize(("measure", "a", "b", "expected"), EXAMPLES, ids=str)
def test_worked_example(measure, a, b, expected):
    assert tk.pairwise(WORKED, measure=measure)[a, b] == pytest.approx(expected, abs=1e-5)


def smtp_with_sigma_two(rows):
    training = tk.measures.fit_points(np.array([[1], [5]]) * np.ones(len(rows[0])), "smtp")
    return training.space.encode(np.array(rows)).block()


def test_smtp_examples_with_a_given_sigma():
    assert smtp_with_sigma_two([[0, 2, 1, 1, 0, 0, 1], [3, 1, 1, 1, 1, 0, 0]])[0, 1] == pytest.approx(
        0.490783, abs=1e-5
    )
    distances = 1 - smtp_with_sigma_two([[1], [2], [3]])
    assert_allclose(distances[[0, 1, 0], [1, 2, 2]], [0.055300, 0.055300, 0.158030], atol=1e-5)


def test_smtp_sigmas():
    sigmas = tk.measures.fit_points(WORKED, "smtp").space.learned["sigmas"]
    assert_allclose(sigmas, [1.247219, 0, 0.5, 0.816497, 0], atol=1e-5)
    assert (tk.pairwise(np.full((3, 1), 0.1), measure="smtp") == 1).all()


def test_smtp_tells_apart_new_values_of_a_term_without_spread():
    rows = [[1], [2], [2], [0.3], [0.3], [0.30001]]
    same = tk.measures.fit_points(np.ones((2, 1)), "smtp").space.encode(np.array(rows)).block()
    assert_allclose(same, np.where(np.equal(rows, np.transpose(rows)), 1, 0.75))


def test_tanimoto_breaks_the_triangle_inequality():
    distances = 1 - tk.pairwise([[1], [2], [4]], measure="tanimoto")
    assert_allclose(distances[[0, 1, 0], [1, 2, 2]], [1 / 3, 1 / 3, 9 / 13])


@pytest.mark.parametrize("penalty", [0, 0.01, 1])
def test_smtp_is_a_discounted_jaccard_that_ignores_column_scale(penalty):
    counts = random_counts(0)
    smtp, jaccard = tk.pairwise(counts, measure=SMTP(penalty)), tk.pairwise(counts, measure="jaccard")
    assert (smtp <= jaccard + 1e-9).all() and (smtp >= jaccard * (0.5 + penalty) / (1 + penalty) - 1e-9).all()
    assert_allclose(tk.pairwise(counts > 0, measure=SMTP(penalty)), jaccard)
    assert_allclose(tk.pairwise(counts * np.linspace(0.1, 9, 30), measure=SMTP(penalty)), smtp)


def test_every_vector_measure_has_an_oracle():
    assert set(FORMULAS) == {
        n for n, kind in catalogue().items() if kind.representation is SMTP.representation
    }


def check_all_three_calls(name, corpus, queries, measure=None, **settings):
    measure, asked = measure or name, corpus if queries is None else queries
    expected = literal(name, asked, corpus, **settings)
    sparse = sp.csr_array(corpus)
    found = tk.pairwise(sparse, measure=measure) if queries is None else tk.pairwise(queries, sparse, measure)
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)

    allowed = matches(name, expected, asked, corpus)
    if queries is None:
        np.fill_diagonal(allowed, False)
    for k in (1, 5, len(corpus) + 3):
        indices, scores = tk.nearest(sparse, queries, k, measure)
        expected_indices, expected_scores = ranked(expected, allowed, k, name in DISTANCES)
        assert_array_equal(indices, expected_indices)
        assert_allclose(scores, expected_scores, rtol=1e-9, atol=1e-9)

    for threshold in np.quantile(found, [0, 0.1, 0.5, 0.9, 1], method="nearest") if queries is None else ():
        close = (expected - threshold) * (-1 if name in DISTANCES else 1) >= -1e-11 * max(1, abs(threshold))
        left, right, scores = tk.pairs(sparse, threshold, measure)
        assert_array_equal((left, right), np.nonzero(np.triu(close & allowed, 1)))
        assert_allclose(scores, expected[left, right], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("shape", ["counts", "real", "short", "dense", "tiled"])
def test_agrees_with_the_definition(name, shape, monkeypatch):
    layout = {"short": (70, 150, 0.015), "dense": (25, 6, 0.9)}.get(shape, (40, 30, 0.2))
    corpus, queries = random_counts(1, *layout), random_counts(2, 12, *layout[1:])
    if shape == "real":
        rng = np.random.default_rng(0)
        corpus, queries = corpus * rng.random(corpus.shape), queries * rng.random(queries.shape)
    if shape == "tiled":
        monkeypatch.setattr(tiles, "_CACHE_BYTES", 100)
    if shape != "counts":
        monkeypatch.setattr(index, "_WORTH_MIRRORING", 0)
        monkeypatch.setattr(index, "_SMALLEST_BATCH", 4 if shape == "tiled" else 9)
    check_all_three_calls(name, corpus, None)
    check_all_three_calls(name, corpus, queries)


@pytest.mark.parametrize(
    ("name", "measure"), [("smtp", SMTP(0.01)), ("pairwise-adaptive", PairwiseAdaptive(3))]
)
def test_settings_agree_with_the_definition(name, measure):
    check_all_three_calls(name, random_counts(3), None, measure, **measure.get_params())


@pytest.mark.parametrize("name", ["cosine", "euclidean", "manhattan", "pearson"])
@pytest.mark.parametrize("density", [0.05, 0.9])
def test_signed_rows(name, density, monkeypatch):
    monkeypatch.setattr(index, "_BLAS_TILE", 16)
    counts = random_counts(4, density=density)
    check_all_three_calls(name, counts * np.random.default_rng(0).choice([-1, 1], counts.shape), None)


@pytest.mark.parametrize("name", [name for name in FORMULAS if not catalogue()[name].signed])
def test_other_measures_refuse_signed_rows_by_name(name):
    with pytest.raises(tk.InputError, match=f"row 1, column 0 holds -2, which {name} cannot"):
        tk.pairwise([[1, 0], [-2, 1]], measure=name)


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "pearson"])
def test_rows_far_from_the_origin_do_not_cancel(name):
    rows = 1e6 + np.random.default_rng(0).random((30, 8))
    expected = literal(name, rows, rows)
    assert_allclose(tk.pairwise(rows, measure=name), expected, atol=1e-7)
    order = ranked(expected, ~np.eye(30, dtype=bool), 3, name in DISTANCES)[0]
    assert_array_equal(tk.nearest(rows, k=3, measure=name).indices, order)


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_weights_beyond_float32(name, scale):
    rows = random_counts(5) * np.random.default_rng(0).random((40, 30)) * scale
    scores = tk.nearest(rows, k=3, measure=name).scores
    expected = literal(name, rows, rows)
    allowed = matches(name, expected / (np.abs(expected).max() or 1), rows, rows) & ~np.eye(40, dtype=bool)
    unit = np.abs(expected).max()
    assert_allclose(scores / unit, ranked(expected / unit, allowed, 3, name in DISTANCES)[1], atol=1e-9)


@pytest.mark.parametrize("name", [name for name in FORMULAS if name != "bm25"])
def test_copies_get_exactly_the_best_score(name):
    rng = np.random.default_rng(0)
    rows = np.tile(rng.random((5, 3000)) * (rng.random((5, 3000)) < 0.5) * 1000, (2, 1))
    best = 0 if name in DISTANCES else 1
    assert (tk.pairwise(rows, measure=name).diagonal(5) == best).all()
    assert (tk.nearest(rows, k=1, measure=name).scores == best).all()
    assert_array_equal(tk.pairs(rows, best, name)[:2], [range(5), range(5, 10)])


@pytest.mark.parametrize("name", [name for name in FORMULAS if catalogue()[name].symmetric])
def test_symmetric_measures_are(name):
    scores = tk.pairwise(random_counts(6), measure=name)
    assert_allclose(scores, scores.T, atol=1e-11)
