import numpy as np
import pytest
from oracles import WORKED, literal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import textkin as tk
from textkin.evaluate import blocks
from textkin.learn.cluster import agglomerative, dendrogram


@pytest.mark.parametrize(
    ("linkage", "heights"),
    [
        ("single", [0.307065, 0.422650, 0.702225]),
        ("complete", [0.307065, 0.672673, 1]),
        ("average", [0.307065, 0.547661, 0.871562]),
    ],
)
def test_worked_example(linkage, heights):
    model = tk.Agglomerative(2, linkage=linkage).fit(WORKED)
    np.testing.assert_allclose(model.linkage_matrix_[:, 2], heights, atol=1e-5)
    assert model.labels_.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("linkage", dendrogram.LINKAGES)
def test_the_tree_is_scipys(linkage, narrow, monkeypatch):
    monkeypatch.setattr(blocks, "_PANEL", 512)
    monkeypatch.setattr(dendrogram, "_MOST_IN_FLOAT64", 0 if narrow else 1000)
    rows = np.random.default_rng(0).normal(size=(700, 6)) * (1e40 if narrow else 1)
    model = tk.Agglomerative(7, "euclidean", linkage=linkage).fit(rows)
    expected = hierarchy.linkage(rows, linkage)
    np.testing.assert_allclose(model.linkage_matrix_, expected, rtol=1e-5)
    assert adjusted_rand_score(model.labels_, hierarchy.fcluster(expected, 7, "maxclust")) == 1


@pytest.mark.parametrize("linkage", dendrogram.LINKAGES)
def test_copies_weigh_as_they_do_in_scipy(linkage):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(20, 4))[rng.integers(20, size=70)]
    tree = tk.Agglomerative(2, "euclidean", linkage=linkage).fit(rows).linkage_matrix_
    assert hierarchy.is_valid_linkage(tree)
    expected = hierarchy.cophenet(hierarchy.linkage(pdist(rows), linkage))
    np.testing.assert_allclose(hierarchy.cophenet(tree), expected, atol=1e-9)


@pytest.mark.parametrize("measure", ["smtp", "pearson", "it-sim"])
def test_a_similarity_becomes_one_minus_itself(measure):
    rng = np.random.default_rng(2)
    rows = rng.random((25, 30)) * (rng.random((25, 30)) < 0.6)
    expected = hierarchy.linkage(squareform(1 - literal(measure, rows, rows), checks=False), "average")
    model = tk.Agglomerative(measure=measure, distance_threshold=expected[-4:-2, 2].mean()).fit(rows)
    np.testing.assert_allclose(model.linkage_matrix_, expected, atol=1e-9)
    assert model.n_clusters_ == len(set(model.labels_)) == 4


def test_empty_documents_are_leaves_that_join_last():
    model = tk.Agglomerative(2).fit(["", "red apple", "blue car", "red apple", "", "red apple pie"])
    assert model.labels_.tolist() == [-1, 0, 1, 0, -1, 0]
    assert model.linkage_matrix_[:, [0, 1, 3]].tolist() == [
        [1, 3, 2],
        [5, 6, 3],
        [2, 7, 4],
        [0, 8, 5],
        [4, 9, 6],
    ]
    assert hierarchy.is_monotonic(model.linkage_matrix_)


def test_too_large_a_tree_is_refused():
    rows = np.arange(agglomerative.MAX_DOCUMENTS + 1.0)[:, None]
    with pytest.raises(tk.InputError, match=r"50,001 distinct documents needs 5\.0 GB"):
        tk.Agglomerative(2, "euclidean").fit(rows)
