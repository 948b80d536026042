import numpy as np
import pytest
from oracles import DISTANCES, WORKED, literal, random_counts
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from texts import LABELS, TEXTS

import textkin as tk
from textkin.evaluate import blocks

ENSEMBLE = [(0, 0, 0, 1, 1), (0, 0, 1, 1, 1), (0, 1, 1, 2, 2)]


@pytest.fixture
def small_blocks(monkeypatch):
    for name, size in {"_PANEL": 8, "_HEIGHT": 4, "_BLOCK_SCORES": 200}.items():
        monkeypatch.setattr(blocks, name, size)


def labelled_rows():
    """Rows with copies, their labels with noise, and each cluster's members."""
    rng = np.random.default_rng(0)
    rows = random_counts(0)
    rows = rng.choice(rows[rows.any(axis=1)], 55)
    labels = rng.choice([-1, 2, 5, 6], 55)
    return rows, labels, [np.flatnonzero(labels == label) for label in (2, 5, 6)]


def assert_means(found, scores, groups):
    matrix = np.array([[scores[np.ix_(a, b)].mean() for b in groups] for a in groups])
    within = [scores[np.ix_(g, g)][~np.eye(len(g), dtype=bool)].mean() for g in groups]
    np.testing.assert_allclose(found.matrix, matrix, atol=1e-8)
    np.testing.assert_allclose(found.within, within, atol=1e-8)
    assert (found.ics, found.ecs) == pytest.approx((matrix.trace(), np.triu(matrix, 1).sum()))
    assert found.sizes.tolist() == [len(group) for group in groups]


def test_worked_examples():
    assert tk.cluster_similarity(WORKED, [0, 0, 1, 1])[:2] == pytest.approx((1.207432, 0.392015), abs=1e-5)
    binary = tk.binary_cluster_similarity(ENSEMBLE, [0, 0, 0, 1, 1])
    assert (*binary[:2], *binary.within) == pytest.approx((5.111111, 0.333333, 1.666667, 3), abs=1e-5)
    histograms = tk.similarity_histograms(WORKED, threshold=0.4)
    assert histograms.ratios == pytest.approx([1 / 3])
    assert histograms.counts.tolist() == [[2, 0, 1, 1, 0, 1, 1, 0, 0, 0]]


@pytest.mark.parametrize("measure", ["cosine", "smtp", "euclidean", "bm25"])
def test_ics_and_ecs_are_means_over_pairs(measure, small_blocks):
    rows, labels, groups = labelled_rows()
    scores = literal(measure, rows, rows)
    assert_means(tk.cluster_similarity(rows, labels, measure), (scores + scores.T) / 2, groups)


def test_the_binary_method_counts_shared_clusters():
    _, labels, groups = labelled_rows()
    ensemble = np.random.default_rng(1).integers(-1, 4, size=(6, len(labels)))
    votes = sum(np.equal.outer(one, one) & (one >= 0) for one in ensemble)
    assert_means(tk.binary_cluster_similarity(ensemble, labels), votes, groups)


@pytest.mark.parametrize("measure", ["cosine", "jaccard", "pearson", "euclidean"])
def test_histograms_count_each_pair_once(measure, small_blocks):
    rows, labels, groups = labelled_rows()
    found, scores = tk.similarity_histograms(rows, labels, measure), literal(measure, rows, rows)
    assert found.clusters.tolist() == [2, 5, 6]
    for group, counts, ratio in zip(groups, found.counts, found.ratios, strict=True):
        pairs = scores[np.ix_(group, group)][np.triu_indices(len(group), 1)]
        binned = np.clip(pairs + 1e-11, 0, found.edges[-1])
        assert counts.tolist() == np.histogram(binned, found.edges)[0].tolist()
        assert ratio == pytest.approx(
            np.mean((pairs - found.threshold) * (-1) ** (measure in DISTANCES) > -1e-9)
        )


@pytest.mark.parametrize("measure", ["cosine", "phrase"])
def test_empty_identical_and_lone_documents(measure):
    texts, labels = ["", "pear " * 100_000, *["red apple"] * 20_000], ["c", "b", *["a"] * 20_000]
    found = tk.similarity_histograms(texts, labels, measure, threshold=0.1)
    assert found.clusters.tolist() == ["a", "b"]
    assert found.counts.sum(axis=1).tolist() == [20_000 * 19_999 // 2, 0]
    assert found.ratios.tolist() == [1, 1]
    assert tk.cluster_similarity(texts, labels, measure).ecs == 0
    assert tk.cluster_similarity([""], [0], measure).matrix.shape == (0, 0)
    assert tk.similarity_histograms([""], [0], measure).counts.shape == (0, 10)


def test_bad_input_is_refused():
    with pytest.raises(tk.InputError, match="a label for each of 4"):
        tk.cluster_similarity(WORKED, [0, 1])
    with pytest.raises(tk.InputError, match="asymmetric"):
        tk.similarity_histograms(WORKED, measure="bm25")
    with pytest.raises(tk.InputError, match="5,001 clusters"):
        tk.binary_cluster_similarity([np.arange(5001)], np.arange(5001))
    with pytest.raises(tk.InputError, match="list of one or more labellings"):
        tk.neighbor_agreement(TEXTS, LABELS)


def test_neighbour_agreement_is_the_nmi_across_links():
    rng = np.random.default_rng(0)
    counts, labels = rng.poisson(1, (80, 30)), rng.integers(4, size=80)
    rows = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    neighbors = np.argsort(2 * np.eye(80) - rows @ rows.T)[:, :8]
    expected = normalized_mutual_info_score(labels.repeat(8), labels[neighbors].ravel())
    assert tk.neighbor_agreement(counts, [labels]) == pytest.approx([expected])


def test_neighbour_agreement_prefers_the_topics():
    topics, mixed, single = tk.neighbor_agreement(TEXTS, [LABELS, np.arange(60) // 20, np.zeros(60)])
    assert topics > 0.9 > 0.1 > mixed > single == 0
    assert tk.neighbor_agreement(["", "apple"], [[-1, 0]]).tolist() == [0]
