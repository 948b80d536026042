import itertools

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score
from texts import LABELS, TEXTS

import textkin as tk
from textkin.learn.cluster import coassociation

ENSEMBLE = [(0, 0, 0, 1, 1), (0, 0, 1, 1, 1), (0, 1, 1, 2, 2)]


def noisy_ensemble(seed, n_labelings, n_docs, k=4, noise=0.3):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n_docs)
    shape = n_labelings, n_docs
    return truth, np.where(rng.random(shape) < noise, rng.integers(-1, k, size=shape), truth)


def together(labelings):
    return sum(np.equal.outer(labels, labels) & (labels >= 0) for labels in labelings)


def test_worked_example():
    assert tk.consensus_labels(ENSEMBLE, 2).tolist() == [0, 0, 0, 1, 1]
    assert tk.Consensus(2, ensemble=ENSEMBLE).fit_predict(TEXTS[:5]).tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_it_is_average_link_on_the_votes_and_diclens_picks_the_cut(seed):
    labelings = noisy_ensemble(seed, 3001, 24, noise=0.7)[1]  # so many votes that no heights tie
    votes = together(labelings)
    tree = hierarchy.linkage(squareform(1 - votes / len(labelings), checks=False), "average")
    cuts, means = [hierarchy.fcluster(tree, k, "maxclust") for k in range(2, 25)], []
    for cut in cuts:
        groups = [np.flatnonzero(cut == label) for label in set(cut)]
        ics = [np.mean([votes[pair] for pair in itertools.combinations(g, 2)] or [0]) for g in groups]
        ecs = [votes[np.ix_(a, b)].mean() for a, b in itertools.combinations(groups, 2)]
        means.append([np.mean(ics), np.mean(ecs)])
    scaled = (means - np.min(means, axis=0)) / np.ptp(means, axis=0)
    assert adjusted_rand_score(tk.consensus_labels(labelings), cuts[np.argmax(scaled @ [1, -1])]) == 1
    assert adjusted_rand_score(tk.consensus_labels(labelings, 3), cuts[1]) == 1


def test_past_the_limit_the_other_patterns_join_the_closest_cluster(monkeypatch, caplog):
    monkeypatch.setattr(coassociation, "MAX_PATTERNS", 100)
    truth, labelings = noisy_ensemble(0, 15, 900)
    with caplog.at_level("INFO", "textkin"):
        assert adjusted_rand_score(truth, tk.consensus_labels(labelings, 4)) > 0.98
    assert "100 commonest" in caplog.text


def test_a_document_that_is_always_noise_stays_noise():
    assert tk.consensus_labels([[0, -1, 1, 0], ["a", None, "b", "a"]]).tolist() == [0, -1, 1, 0]


def test_clusterers_and_labels_mix_in_an_ensemble():
    ensemble = [tk.KMeans(3, "smtp"), tk.SNN(measure="dice"), LABELS]
    model = tk.Consensus(ensemble=ensemble).fit(iter(TEXTS))
    assert adjusted_rand_score(model.labels_, LABELS) == 1
    assert model.ensemble_labels_.shape == (3, len(TEXTS))
    assert not hasattr(ensemble[0], "labels_")


@pytest.mark.parametrize(
    ("ensemble", "message"),
    [
        ([], "list of clusterers"),
        ("kmeans", "list of clusterers"),
        ([[0, 1]], "each of 60"),
        ([0, 1], "each of 60"),
    ],
)
def test_a_bad_ensemble_is_refused(ensemble, message):
    with pytest.raises(tk.InputError, match=message):
        tk.Consensus(ensemble=ensemble).fit(TEXTS)
