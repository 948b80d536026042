import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import DISTANCES, FORMULAS, WORKED, random_counts
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize
from texts import LABELS, TEXTS

import textkin as tk

WITH_DISTANCE = [name for name in FORMULAS if name != "bm25"]


def test_worked_example():
    model = tk.KMeans(2, init=[0, 3]).fit(WORKED)
    assert model.labels_.tolist() == [0, 0, 0, 1]
    assert 4 - model.inertia_ == pytest.approx(3.489021, abs=1e-5)


def test_euclidean_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(400, 6))
    theirs = KMeans(40, init=rows[:40], n_init=1, tol=0).fit(rows)
    ours = tk.KMeans(40, "euclidean", init=range(40)).fit(rows)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_) == pytest.approx(-ours.score(rows))


def summary_score(row, members, train, with_values):
    """The set form of SMTP at λ = 1; with G = 1 it is Jaccard's."""
    counts, size, numerator = (members > 0).sum(axis=0), len(members), 0
    for j in np.flatnonzero((row > 0) & (counts > 0)):
        gap, sigma = row[j] - members[:, j].sum() / counts[j], train[train[:, j] > 0, j].std()
        likeness = np.exp(-((gap / sigma) ** 2)) if sigma > 1e-12 else abs(gap) < 1e-9
        numerator += counts[j] * (1.5 + 0.5 * (likeness if with_values else 1))
    return numerator / (2 * ((row > 0) * size + counts - (row > 0) * counts).sum())


def centre_score(name, row, members, train):
    if name in ("smtp", "jaccard"):
        return summary_score(row, members, train, name == "smtp")
    if name == "pearson":
        members = members - members.mean(axis=1, keepdims=True)
    if norm := {"cosine": "l2", "pearson": "l2", "jensen-shannon": "l1", "it-sim": "l1"}.get(name):
        members = normalize(members, norm)
    return FORMULAS[name](
        row, np.median(members, axis=0) if name == "manhattan" else members.mean(axis=0), train
    )


@pytest.mark.parametrize("name", WITH_DISTANCE)
def test_each_measure_has_the_centre_that_suits_it(name):
    counts = random_counts(0, density=0.3)
    counts = counts[counts.any(axis=1)]
    points, labels = tk.measures.fit_points(counts, name), np.arange(len(counts)) % 3
    expected = np.array(
        [[centre_score(name, row, counts[labels == c], counts) for c in range(3)] for row in counts]
    )
    assert_allclose(points.centres(labels, 3).scores(points), expected, atol=1e-5)

    reassign = points.measure.reassigner(points, 3)
    reassign(np.roll(labels, 1))
    assert_allclose(reassign(labels)[1], expected.min(1) if name in DISTANCES else expected.max(1), atol=1e-5)


@pytest.mark.parametrize("name", [name for name in WITH_DISTANCE if name != "huang-kl"])
def test_finds_clear_topics_and_predicts_as_it_fitted(name):
    model = tk.KMeans(3, name).fit([*TEXTS, ""])
    assert tk.clustering_scores(LABELS, model.labels_[:-1])["nmi"] > 0.75
    assert_array_equal(model.predict([*TEXTS, "zebra"]), model.labels_)
    assert model.labels_[-1] == -1


@pytest.mark.parametrize("name", ["cosine", "euclidean", "pearson", "manhattan"])
def test_the_objective_never_worsens(name):
    counts = random_counts(1, 200, 12, 0.5)
    counts = counts[counts.any(axis=1)]
    costs = [tk.KMeans(5, name, init=range(5), max_iter=n).fit(counts).inertia_ for n in range(1, 9)]
    assert (np.diff(costs) <= 1e-4).all()


def test_an_empty_cluster_is_refilled():
    rows = np.array([[0.0], [0], [1], [10], [11]])
    assert len(set(tk.KMeans(3, "euclidean", init=[0, 1, 3]).fit_predict(rows))) == 3


@pytest.mark.parametrize("name", ["cosine", "smtp", "jensen-shannon", "euclidean"])
def test_degenerate_corpora(name):
    assert tk.KMeans(2, name).fit_predict(["", " "]).tolist() == [-1, -1]
    assert tk.KMeans(3, name).fit_predict(["same words"] * 4).tolist() == [0] * 4
    assert tk.KMeans(1, name).fit_predict(["spam " * 100_000]).tolist() == [0]


def test_refusals_give_the_reason():
    with pytest.raises(tk.InputError, match="needs a distance, and bm25 has none"):
        tk.KMeans(2, "bm25").fit(TEXTS)
    with pytest.raises(tk.InputError, match="more than the number of documents"):
        tk.KMeans(5).fit(WORKED)
