import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import DISTANCES, FORMULAS, WORKED, WORKED_QUERY, literal, matches, random_counts, ranked
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from texts import LABELS, TEXTS

import textkin as tk

AAAB = ["A", "A", "A", "B"]
CLASSIFIERS = [tk.KNNClassifier, tk.MLkNN, tk.Rocchio, tk.SimilarityNB, tk.NaiveBayes, tk.LinearSVM]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    rows = (rng.random((90, 12)) < 0.5) * rng.random((90, 12)) + np.eye(12)[0] * 0.01
    return rows[:60], rng.integers(3, size=60), rows[60:]


def test_worked_examples():
    assert_allclose(tk.pairwise(WORKED_QUERY, WORKED), [[0.771517, 0.235702, 0.680414, 0.750479]], atol=1e-5)
    assert_allclose(tk.KNNClassifier(3).fit(WORKED, AAAB).predict_proba(WORKED_QUERY), [[2 / 3, 1 / 3]])
    assert tk.NaiveBayes().fit(WORKED, AAAB).predict_proba(WORKED_QUERY)[0, 0] == pytest.approx(
        0.554353, abs=1e-5
    )
    mlknn = tk.MLkNN(2).fit(WORKED, np.array([[1, 0], [0, 1], [1, 0], [0, 1]]))
    assert mlknn.predict_proba(WORKED_QUERY)[0, 0] == pytest.approx(0.75)

    rocchio = tk.Rocchio().fit(WORKED, AAAB)
    assert_allclose(rocchio.prototype_scores(WORKED_QUERY), [[0.678031, 0.750479]], atol=1e-5)
    assert rocchio.predict(WORKED_QUERY) == ["B"]

    bayes = tk.SimilarityNB().fit(WORKED, [0, 1, 0, 1])
    assert_allclose(bayes.class_means_[0], [0.692935, 0.312551], atol=1e-5)
    assert_allclose(bayes.class_means(WORKED_QUERY), [[0.725965, 0.493091]], atol=1e-5)


@pytest.mark.parametrize("name", ["cosine", "euclidean", "manhattan"])
def test_knn_agrees_with_scikit_learn(name, data):
    train, labels, test = data
    for weights in ("uniform",) if name == "cosine" else ("uniform", "distance"):
        theirs = KNeighborsClassifier(7, metric=name, weights=weights).fit(train, labels)
        ours = tk.KNNClassifier(7, name, weights=weights).fit(train, labels)
        assert_allclose(ours.predict_proba(test), theirs.predict_proba(test), atol=1e-9)


def test_a_tied_vote_goes_to_the_closest_member():
    model = tk.KNNClassifier(4, "euclidean").fit([[0], [1], [10], [11]], ["a", "a", "b", "b"])
    assert model.predict([[2], [9]]).tolist() == ["a", "b"]


def test_similarities_weight_the_vote():
    shares = tk.KNNClassifier(3, weights="distance").fit(WORKED, AAAB).predict_proba(WORKED_QUERY)
    assert shares[0, 1] == pytest.approx(0.750479 / (0.771517 + 0.680414 + 0.750479), abs=1e-5)


def neighbors(name, queries, train, k, own=False):
    scores = literal(name, queries, train)
    allowed = matches(name, scores, queries, train) & ~(np.eye(*scores.shape, dtype=bool) & own)
    return [row[row >= 0] for row in ranked(scores, allowed, k, name in DISTANCES)[0]]


@pytest.mark.parametrize("name", ["cosine", "smtp", "manhattan"])
def test_multilabel_learners_agree_with_their_definitions(name, data):
    train, _, test = data
    labels, k = np.random.default_rng(1).random((60, 4)) < 0.35, 4
    own = np.array([labels[row].sum(axis=0) for row in neighbors(name, train, train, k, own=True)])
    new = np.array([labels[row].sum(axis=0) for row in neighbors(name, test, train, k)])
    expected = np.empty(new.shape)
    for (row, label), z in np.ndenumerate(new):
        joint = []
        for side in (~labels[:, label], labels[:, label]):
            joint.append((1 + side.sum()) / 62 * (1 + (own[side, label] == z).sum()) / (k + 1 + side.sum()))
        expected[row, label] = joint[1] / sum(joint)
    assert_allclose(tk.MLkNN(k, name).fit(train, labels).predict_proba(test), expected)
    assert_array_equal(tk.KNNClassifier(k, name).fit(train, labels).predict(test), new >= k / 2)


@pytest.mark.parametrize("name", ["cosine", "euclidean", "smtp"])
def test_similarity_nb_is_gaussian_nb_on_centred_class_means(name, data):
    train, labels, test = data
    sign = -1 if name in DISTANCES else 1

    def features(scores):
        means = np.transpose([np.nanmean(sign * scores[:, labels == label], axis=1) for label in range(3)])
        return means - means.mean(axis=1, keepdims=True)

    theirs = GaussianNB().fit(features(np.where(np.eye(60), np.nan, literal(name, train, train))), labels)
    ours = tk.SimilarityNB(name).fit(train, labels)
    assert_allclose(
        ours.predict_proba(test), theirs.predict_proba(features(literal(name, test, train))), atol=1e-7
    )


def test_rocchio_subtracts_the_other_classes(data):
    train, labels, test = data
    unit = normalize(train)
    prototypes = [
        np.maximum(0, unit[labels == c].mean(0) - 0.5 * unit[labels != c].mean(0)) for c in range(3)
    ]
    scores = tk.Rocchio(gamma=0.5).fit(train, labels).prototype_scores(test)
    assert_allclose(scores, literal("cosine", test, np.array(prototypes)), atol=1e-5)
    with pytest.raises(tk.InputError, match="under smtp use gamma=0"):
        tk.Rocchio("smtp", gamma=0.5).fit(train, labels)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_baselines_are_scikit_learns(n_classes, data):
    train, labels, test = data[0], data[1] % n_classes, data[2]
    expected = MultinomialNB().fit(train, labels).predict_proba(test)
    assert_allclose(tk.NaiveBayes().fit(train, labels).predict_proba(test), expected)
    expected = LinearSVC(random_state=0).fit(normalize(train), labels).predict(normalize(test))
    assert_array_equal(tk.LinearSVM().fit(train, labels).predict(test), expected)


@pytest.mark.parametrize("kind", CLASSIFIERS[:4])
@pytest.mark.parametrize("name", FORMULAS)
def test_every_classifier_runs_under_every_measure(kind, name):
    model = kind(measure=name).fit([*TEXTS[:44], ""], LABELS[:45])
    assert model.score(TEXTS[45:], LABELS[45:]) >= (0 if name == "huang-kl" else 0.9)
    assert_allclose(
        kind(measure=name).fit(random_counts(0), np.arange(40) % 3).predict_proba(random_counts(1)).sum(1), 1
    )


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_document_without_a_known_term_gets_the_priors(kind):
    model = kind().fit([*TEXTS[:9], "toner"], [*LABELS[:9], "printing"])
    assert_allclose(model.predict_proba(["", "zebra", None]), [[0.3, 0.3, 0.4]] * 3)
    assert model.predict(["zebra"]) == ["printing"]
    assert model.is_blank(["zebra", "toner"]).tolist() == [True, False]


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "docs",
    [["", "", ""], ["same words"] * 3, ["alone"], ["spam " * 100_000, "eggs", "ham"]],
    ids=lambda d: d[0][:5],
)
def test_degenerate_corpora(kind, docs):
    probabilities = kind().fit(docs, ["a", "b", "a"][: len(docs)]).predict_proba([*docs, "new"])
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("kind", [tk.KNNClassifier, tk.MLkNN, tk.NaiveBayes, tk.LinearSVM])
def test_lists_of_labels_come_back_as_lists(kind):
    labels = [[label, "any"] for label in LABELS]
    model = kind().fit(TEXTS, labels)
    assert model.predict(["printer toner paper tray"]) == [["any", "printing"]]
    assert model.score(TEXTS, labels) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", 1, "b"], "mix types"),
        ([1.0, 0.5, 2.0], "row 1 has the continuous value 0.5"),
        ([1.0, 2.0, np.inf], "row 2 has the continuous value inf"),
        ("queue", "the single value 'queue'"),
        ([["a"], "b", ["c"]], "put 'b' in a list"),
        ([["a"], [1], ["c"]], "mix types"),
        (["a", "b"], "3 documents but 2 labels"),
        ([["a"], ["b"], []], "one label per document"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(tk.InputError, match=message):
        tk.Rocchio().fit(TEXTS[:3], labels)


def test_refitting_on_texts_forgets_the_matrix():
    assert not hasattr(tk.Rocchio().fit(WORKED, AAAB).fit(TEXTS, LABELS), "n_features_in_")


@pytest.mark.parametrize("most_dense", [0, 2**25])
@pytest.mark.parametrize(
    "texts", [["a b", "", "b c c", "a", "d a", "c"], ["a b c"] * 6, ["a b", "c", "d e f", "g", "h", "i j j"]]
)
def test_similarity_nb_by_class_sums_is_that_by_pairs(monkeypatch, texts, most_dense):
    monkeypatch.setattr("textkin.learn.classify.similarity_nb._MOST_DENSE", most_dense)
    labels, new = [0, 0, 0, 1, 1, 2], ["a c", "", "d"]
    by_pairs = tk.SimilarityNB("dice").fit(texts, labels)  # on unit rows, Dice is cosine
    by_sums = tk.SimilarityNB().fit(new, [0, 1, 1]).fit(texts, labels)
    assert_allclose(by_sums.class_means_, by_pairs.class_means_, atol=1e-11)
    assert_allclose(by_sums.predict_proba(new), by_pairs.predict_proba(new), atol=1e-6)
