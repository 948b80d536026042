import numpy as np
import pytest
from oracles import DISTANCES, WORKED, literal, random_counts
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score

import textkin as tk
from textkin.evaluate.modularity import links_inside


def test_worked_examples():
    assert tk.DBSCAN(0.45, min_samples=3).fit_predict(WORKED).tolist() == [0, 0, 0, -1]
    assert tk.SNN(2, variant="jarvis-patrick", min_shared=2).fit_predict(WORKED).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("min_samples", [1, 2, 5, 14])
@pytest.mark.parametrize("eps", [None, 0.1, 0.3, 0.8])
def test_dbscan_is_scikit_learns_on_clumps_and_copies(eps, min_samples):
    rng = np.random.default_rng(min_samples)
    clumps = make_blobs(400, centers=20, cluster_std=0.05, center_box=(0, 4), random_state=0)[0]
    rows = np.vstack([clumps, rng.random((100, 2)) * 4])[rng.integers(500, size=700)]
    model = tk.DBSCAN(eps, "euclidean", min_samples=min_samples).fit(rows)
    expected = DBSCAN(model.eps_ + 1e-11, min_samples=min_samples).fit(rows)
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    np.testing.assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    np.testing.assert_array_equal(model.predict(rows), model.labels_)


@pytest.mark.parametrize("measure", ["cosine", "jaccard", "jensen-shannon", "pearson"])
def test_dbscan_is_scikit_learns_on_counts(measure):
    rows = random_counts(0, n_docs=70, n_terms=14)
    rows = rows[rows.any(axis=1)]
    scores = literal(measure, rows, rows)
    distances = np.maximum(scores if measure in DISTANCES else 1 - scores, 0)
    for eps in (0.2, 0.4, 0.5, 0.7):
        expected = DBSCAN(eps + 1e-11, min_samples=4, metric="precomputed").fit_predict(distances)
        np.testing.assert_array_equal(tk.DBSCAN(eps, measure, min_samples=4).fit_predict(rows), expected)


@pytest.mark.parametrize("measure", ["cosine", "jensen-shannon"])
def test_documents_with_nothing_in_common_are_never_neighbours(measure):
    rows = np.kron(np.eye(2), np.random.default_rng(0).random((15, 3)))
    assert tk.DBSCAN(1.0, measure).fit_predict(rows).tolist() == [0] * 15 + [1] * 15


def test_the_default_radius_finds_shapes_and_leaves_a_far_document_out():
    rows, moons = make_moons(300, noise=0.05, random_state=0)
    model = tk.DBSCAN(measure="euclidean").fit(rows)
    assert adjusted_rand_score(moons, model.labels_) > 0.95
    assert model.predict([[9.0, 9.0]]) == tk.SNN(measure="euclidean").fit(rows).predict([[9.0, 9.0]]) == -1


def test_all_noise_is_remarked_on(caplog):
    tk.DBSCAN(0.01).fit(WORKED)
    assert "raise eps" in caplog.text


@pytest.mark.parametrize("min_shared", [None, 3, 5, 7])
@pytest.mark.parametrize("measure", ["cosine", "euclidean"])
def test_shared_neighbours_agree_with_their_definitions(measure, min_shared):
    rng = np.random.default_rng(0)
    rows = (rng.random((90, 8)) * (rng.random((90, 8)) < 0.5)) + np.eye(8)[rng.integers(8, size=90)]
    rows[:, 0] += rng.random(90) / 100
    closeness = literal(measure, rows, rows) * (-1 if measure in DISTANCES else 1)
    np.fill_diagonal(closeness, -np.inf)
    lists = np.zeros((90, 90), int)
    np.put_along_axis(lists, np.argsort(-closeness)[:, :8], 1, axis=1)
    strengths = (lists @ lists.T + 1) * lists * lists.T

    model = tk.SNN(8, measure, variant="jarvis-patrick", min_shared=min_shared).fit(rows)
    np.testing.assert_array_equal(model.labels_, connected_components(strengths >= model.min_shared_)[1])
    model = tk.SNN(8, measure, min_shared=min_shared, min_samples=4).fit(rows)
    apart = (strengths < model.min_shared_) * (1.0 - np.eye(90))
    expected = DBSCAN(0.5, min_samples=4, metric="precomputed").fit_predict(apart)
    np.testing.assert_array_equal(model.labels_, expected)


def test_modularity_is_newmans():
    rng = np.random.default_rng(0)
    neighbors, labels = rng.integers(-1, 40, size=(40, 10)), rng.integers(-1, 4, size=40)
    graph = np.array([np.bincount(row[row >= 0], minlength=40) for row in neighbors])
    excess = graph - np.outer(graph.sum(axis=1), graph.sum(axis=0)) / graph.sum()
    together = (labels[:, None] == labels) & (labels >= 0)
    assert links_inside(neighbors, labels)[1] == pytest.approx(excess[together].sum() / graph.sum())
