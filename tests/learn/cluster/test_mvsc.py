import itertools

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from texts import LABELS, TEXTS, make_corpus

import textkin as tk

DOCS = np.array([[2, 1, 0, 3, 0], [1, 1, 2, 0, 0], [4, 0, 1, 1, 0], [0, 0, 0, 2, 5]])
CRITERIA = ["IR", "IV", "cosine"]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def random_rows(seed, n=18):
    rng = np.random.default_rng(seed)
    return rng.random((n, 12)) * (rng.random((n, 12)) < 0.4) + np.eye(12)[rng.integers(12, size=n)]


def seen_from(a, b, viewpoints):
    return np.mean([(a - h) @ (b - h) for h in viewpoints])


def literal_criterion(rows, labels, criterion, alpha=0.3):
    """From the similarities themselves, with no closed form."""
    rows, labels, total = unit(rows), np.asarray(labels), 0
    for label in set(labels):
        inside, outside = rows[labels == label], rows[labels != label]
        centre = inside.sum(axis=0) / np.linalg.norm(inside.sum(axis=0))
        if criterion == "IR":
            pairs = sum(seen_from(a, b, outside) for a, b in itertools.product(inside, inside))
            total += len(inside) ** (alpha - 1) * (pairs - len(inside) ** 2)
        elif criterion == "IV":
            total += sum(seen_from(a, centre, outside) - 1 for a in inside)
        else:
            total += (inside @ centre).sum()
    return total


def test_worked_similarity():
    assert tk.multi_viewpoint_similarity(DOCS, [0, 0, 1, 1])[0, 1] == pytest.approx(0.543297, abs=1e-5)


@pytest.mark.parametrize(
    ("criterion", "halves", "best"), [("IR", -0.887970, 2.542913), ("IV", -0.489569, 2.382418)]
)
def test_worked_criteria(criterion, halves, best):
    assert literal_criterion(DOCS, [0, 0, 1, 1], criterion) == pytest.approx(halves, abs=1e-5)
    model = tk.MVSC(2, criterion=criterion).fit(DOCS)
    assert adjusted_rand_score(model.labels_, [0, 0, 0, 1]) == 1
    assert model.objective_ == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_similarity_matches_its_definition(seed):
    rows, labels = random_rows(seed), np.random.default_rng(seed).permutation(18) % 3
    d = unit(rows)
    expected = [
        [seen_from(d[i], d[j], d[(labels != labels[i]) & (np.arange(18) != j)]) for j in range(18)]
        for i in range(18)
    ]
    np.testing.assert_allclose(tk.multi_viewpoint_similarity(rows, labels), expected, atol=1e-5)


def test_empty_and_noise_documents_are_no_viewpoints():
    found = tk.multi_viewpoint_similarity(np.vstack([DOCS, np.zeros(5), np.ones(5)]), [0, 0, 1, 1, 1, -1])
    np.testing.assert_allclose(found, np.pad(tk.multi_viewpoint_similarity(DOCS, list("aabb")), (0, 2)))


@pytest.mark.parametrize(("labels", "message"), [([0, 0, 0, 0], "at least two"), ([0, 1], "each of 4")])
def test_similarity_needs_a_partition(labels, message):
    with pytest.raises(tk.InputError, match=message):
        tk.multi_viewpoint_similarity(DOCS, labels)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("seed", "shift", "alpha"), [(0, 0, 0.3), (1, 0, 1), (2, 0.2, 0)])
def test_no_single_move_improves_the_result(criterion, seed, shift, alpha):
    rows = random_rows(seed) - shift
    model = tk.MVSC(3, criterion=criterion, alpha=alpha, n_init=2, random_state=seed).fit(rows)
    assert model.objective_ == pytest.approx(literal_criterion(rows, model.labels_, criterion, alpha))
    for row, target in itertools.product(range(len(rows)), range(3)):
        moved = model.labels_.copy()
        moved[row] = target
        if len(set(moved)) == 3:
            assert literal_criterion(rows, moved, criterion, alpha) <= model.objective_ + 1e-5


@pytest.mark.parametrize("criterion", CRITERIA)
def test_predict_picks_the_best_cluster_to_join(criterion):
    rows, new = random_rows(3), random_rows(4, n=8)
    model = tk.MVSC(3, criterion=criterion).fit(rows)
    for row, label in zip(new, model.predict(new), strict=True):
        totals = [literal_criterion(np.vstack([rows, row]), [*model.labels_, c], criterion) for c in range(3)]
        assert label == np.argmax(totals)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_texts(criterion):
    model = tk.MVSC(3, criterion=criterion).fit([*TEXTS, ""])
    assert adjusted_rand_score(model.labels_, [*LABELS, "empty"]) == 1
    assert model.predict([*make_corpus(3, seed=1)[0], "zebra"]).tolist() == [*model.labels_[:3], -1]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    ("texts", "k", "expected"),
    [
        (["alone"], 1, [0]),
        (["same words"] * 4, 2, [0, 0, 0, 0]),
        (["", ""], 2, [-1, -1]),
        (["cat", "cat", "dog", "dog"], 3, [0, 0, 1, 1]),
        (["cat " * 100_000, "cat", "dog"], 2, [0, 0, 1]),
    ],
)
def test_degenerate_corpora(criterion, texts, k, expected):
    model = tk.MVSC(k, criterion=criterion).fit(texts)
    assert adjusted_rand_score(model.labels_, expected) == 1
    assert model.labels_.min() == min(expected)
    np.testing.assert_array_equal(model.predict(texts), model.labels_)


def test_threads_change_nothing():
    one, two = (tk.MVSC(7, n_jobs=jobs).fit(random_rows(0, n=300)) for jobs in (1, 2))
    np.testing.assert_array_equal(one.labels_, two.labels_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"measure": "smtp"}, "unit rows"), ({"criterion": "I2"}, "IR, IV"), ({"alpha": 2}, "alpha")],
)
def test_bad_settings(settings, message):
    with pytest.raises(tk.InputError, match=message):
        tk.MVSC(2, **settings).fit(DOCS)


@parametrize_with_checks([tk.MVSC(2, n_init=2)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_the_default_criterion_does_not_end_in_one_cluster(shared_data, caplog):
    corpus = tk.read(shared_data / "webkb.parquet")
    assert tk.MVSC(4, criterion="IV", n_init=2).fit(corpus).sizes_.max() > 0.95 * len(corpus)
    model = tk.MVSC(4, n_init=2).fit(corpus)
    assert model.criterion_ == "cosine" and tk.clustering_scores(corpus.labels, model.labels_)["nmi"] > 0.3
    assert "nearly all documents in one cluster" in caplog.text
