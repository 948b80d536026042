"""`class_weight`, `sample_weight`, `C` and `alpha`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

import textkin as tk

WEIGHTED = [
    tk.KNNClassifier(30),
    tk.MLkNN(30),
    tk.SimilarityNB(),
    tk.NaiveBayes(),
    tk.LinearSVM(),
    tk.AutoClassifier(),
]


def complaints(count, seed):
    """One row in 40 is rare. It nearly always has a telling word, but so do four times as many others."""
    random = np.random.default_rng(seed)
    is_rare = random.random(count) < 0.025
    is_told = random.random(count) < np.where(is_rare, 0.95, 0.1)
    words = random.integers(0, 60, (count, 4))
    return [
        " ".join(f"w{word}" for word in row) + " lawyer" * told
        for row, told in zip(words, is_told.tolist(), strict=True)
    ], is_rare


@pytest.mark.parametrize("as_lists", [False, True])
def test_balanced_finds_the_rare_class_and_confidence_stays_true(as_lists):
    (texts, is_rare), (new, truth) = complaints(2000, 0), complaints(4000, 1)
    labels = [["rare"] * rare for rare in is_rare.tolist()] if as_lists else is_rare
    model = tk.AutoClassifier(class_weight="balanced").fit(texts, labels)
    answers = model.answer(new)
    found = np.array(list(map(bool, answers.predictions)))
    assert found[truth].mean() > 0.85
    assert found[~truth].mean() < 0.15
    assert answers.confidence[found].mean() == pytest.approx(truth[found].mean(), abs=0.05)
    assert not model.predict([""])[0]
    assert (
        model.set_params(class_weight=None).score(
            new, [["rare"] * r for r in truth.tolist()] if as_lists else truth
        )
        > 0.96
    )


@pytest.mark.parametrize("model", WEIGHTED, ids=repr)
def test_a_heavier_class_or_heavier_rows_are_predicted_more(model):
    (texts, is_rare), (new, _) = complaints(1000, 0), complaints(1000, 1)
    plain = clone(model).fit(texts, is_rare).predict(new).sum()
    assert clone(model).fit(texts, is_rare, 1 + 40 * is_rare).predict(new).sum() > plain
    assert clone(model).set_params(class_weight={True: 40}).fit(texts, is_rare).predict(new).sum() > plain


@pytest.mark.parametrize("model", WEIGHTED, ids=repr)
def test_rows_of_weight_zero_lose_their_labels(model, tmp_path):
    texts, labels = complaints(120, 0)[0], np.arange(120) % 3
    weights = (labels < 2) * np.linspace(1, 3, 120)
    tk.save(clone(model).fit(texts, labels, weights), tmp_path / "model")
    unlabelled = clone(model).fit(texts, np.where(labels < 2, labels, np.nan), weights + (labels == 2))
    assert_allclose(tk.load(tmp_path / "model").predict_proba(texts), unlabelled.predict_proba(texts))


def test_baselines_match_scikit_learn():
    random = np.random.default_rng(0)
    counts, labels, weights = (
        random.poisson(1, (90, 20)),
        random.choice(3, 90, p=[0.6, 0.3, 0.1]),
        random.random(90),
    )
    bayes = tk.NaiveBayes(alpha=0.1).fit(counts, labels, weights)
    assert_allclose(
        bayes.predict_proba(counts),
        MultinomialNB(alpha=0.1).fit(counts, labels, weights).predict_proba(counts),
    )
    svm = tk.LinearSVM(C=0.3, class_weight="balanced").fit(counts, labels, weights)
    peer = LinearSVC(C=0.3, class_weight="balanced").fit(normalize(counts), labels, weights)
    assert_allclose(svm.weights_, np.c_[peer.coef_, peer.intercept_], atol=1e-3)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        ("even", None, "'balanced' or a dict"),
        ({"c": 2}, None, "names 'c'"),
        ({"a": -1}, None, "class_weight must be a finite number"),
        (None, [1], "one number for each of 2"),
        (None, [1, np.nan], "row 1 has nan"),
        (None, [0, 0], "every labelled row is zero"),
    ],
)
def test_bad_weights_are_named(class_weight, sample_weight, message):
    with pytest.raises(tk.InputError, match=message):
        tk.AutoClassifier(class_weight=class_weight).fit(["one", "two"], ["a", "b"], sample_weight)
