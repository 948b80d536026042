import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import unmet_checks
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import textkin as tk
from textkin.learn.classify.auto import classifier

TOPICS = {
    "billing": ["invoice", "refund", "charge", "payment", "receipt"],
    "login": ["password", "account", "locked", "reset", "username"],
    "shipping": ["parcel", "courier", "delivery", "tracking", "address"],
}
FILLER = ["please", "help", "my", "the", "today", "again", "thanks", "with", "urgent", "hello"]


def tickets(count, seed=0, filler=6):
    random = np.random.default_rng(seed)
    labels = [list(TOPICS)[row % 3] for row in range(count)]
    words = [[*random.choice(TOPICS[label], 2), *random.choice(FILLER, filler)] for label in labels]
    return [" ".join(random.permutation(some)) for some in words], labels


@pytest.fixture(scope="module")
def model():
    return tk.AutoClassifier().fit(*tickets(90))


@parametrize_with_checks([tk.AutoClassifier("fast", n_jobs=1)], expected_failed_checks=unmet_checks)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("effort", ["fast", "normal", "thorough"])
def test_thirty_rows_and_a_class_of_one(effort):
    texts, labels = tickets(29)
    model = tk.AutoClassifier(effort).fit([*texts, "lawyer court lawsuit"], [*labels, "legal"])
    assert model.score(*tickets(60, seed=1)) > 0.95
    assert model.predict(["a lawsuit in court"]).tolist() == ["legal"]
    assert model.validation_proba_.shape == (30, 4)
    assert model.validation_score_ <= 29 / 30


def test_one_example_of_each_class():
    model = tk.AutoClassifier().fit([" ".join(words) for words in TOPICS.values()], list(TOPICS))
    assert model.predict(["refund", "password", "parcel"]).tolist() == list(TOPICS)


def test_copies_do_not_make_random_labels_look_learnable():
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in random.integers(0, 400, 12)) for _ in range(200)]
    model = tk.AutoClassifier().fit(
        texts + [text.upper() for text in texts], np.tile(random.integers(0, 4, 200), 2)
    )
    assert model.validation_score_ < 0.36
    assert model.validation_proba_.max(axis=1).mean() < 0.4


def test_same_bytes_for_any_thread_count():
    texts, _ = tickets(240, filler=30)
    labels = np.arange(240) % 12
    one, *others = (tk.AutoClassifier(n_jobs=n_jobs).fit(texts, labels) for n_jobs in (1, 2, 5))
    for other in others:
        assert_array_equal(one.validation_proba_, other.validation_proba_)
        assert_array_equal(one.predict_proba(texts), other.predict_proba(texts))


def test_a_prediction_does_not_depend_on_its_batch(model):
    texts = tickets(5000, seed=2)[0]
    assert_allclose(model.predict_proba(texts)[-3:], model.predict_proba(texts[-3:]), atol=1e-6)
    assert model.predict_proba([]).shape == (0, 3)


def test_unknown_and_empty_documents_get_the_priors():
    texts, labels = tickets(40)
    model = tk.AutoClassifier().fit([*texts, ""], [*labels, "login"])
    docs = ["", None, " ?! ", "zebra quartz", "refund"]
    assert model.is_blank(docs).tolist() == [True, True, True, True, False]
    priors = np.array([14, 14, 13]) / 41
    assert_allclose(model.predict_proba(docs)[:4], np.tile(priors, (4, 1)))
    assert_allclose(model.validation_proba_[-1], priors, rtol=1e-6)
    assert [(one.terms, one.rows) for one in model.explain(docs[:4])] == [([], [])] * 4


def test_one_word_texts_are_told_apart_by_their_characters():
    random = np.random.default_rng(0)
    endings = ["ski", "son", "elli"] * 40
    names = ["".join(random.choice(list("bcdfgmaou"), 6)) + ending for ending in endings]
    model = tk.AutoClassifier().fit(names[:90], endings[:90])
    assert not model.is_blank(names[90:]).any()
    assert model.score(names[90:], endings[90:]) == 1


def test_explanations_name_the_telling_words_and_rows_of_the_class(model):
    texts, labels = tickets(90)
    (found,) = model.explain(["Hello, please REFUND my payment"], n_terms=2, n_rows=4)
    assert found.label == "billing"
    assert {term for term, _ in found.terms} == {"refund", "payment"}
    assert 0.5 < sum(share for _, share in found.terms) <= 1
    assert [labels[row] for row, _ in found.rows] == ["billing"] * 4
    assert {"refund", "payment"} <= set(texts[found.rows[0][0]].split())


def test_it_says_what_it_chose(model):
    assert sum(member["weight"] for member in model.members_) == pytest.approx(1)
    assert "{learner} on {view}".format(**model.members_[0]) in model.description_.split(",")[0]


def test_multi_label_lists_and_indicators_agree():
    first, first_labels = tickets(120)
    second, second_labels = (part[::-1] for part in tickets(120, seed=1))
    texts = (
        [f"{a} {b}" for a, b in zip(first, second, strict=True)] + first + tickets(1, filler=0)[0] + FILLER
    )
    labels = [sorted({a, b}) for a, b in zip(first_labels, second_labels, strict=True)]
    labels += [[label] for label in [*first_labels, "billing"]] + [[]] * len(FILLER)
    model = tk.AutoClassifier().fit(texts, labels)
    docs = ["refund invoice please help my parcel courier", "the password reset today", "hello thanks"]
    assert model.predict(docs) == [["billing", "shipping"], ["login"], []]
    assert model.validation_score_ > 0.95
    indicator = sparse.csr_array([[topic in some for topic in TOPICS] for some in labels])
    assert_array_equal(
        tk.AutoClassifier().fit(texts, indicator).predict_proba(docs), model.predict_proba(docs)
    )


def test_a_single_label_that_rows_have_or_lack():
    texts, labels = tickets(60)
    model = tk.AutoClassifier().fit(texts, [["urgent"] if label == "login" else [] for label in labels])
    assert model.predict(["password locked", "parcel invoice"]) == [["urgent"], []]


@pytest.mark.parametrize("scale", [1, 1e-30, 1e30])
def test_count_matrices_at_any_scale(scale):
    texts, labels = tickets(120)
    counts = CountVectorizer().fit_transform(texts) * scale
    model = tk.AutoClassifier().fit(counts[:90], labels[:90])
    assert model.score(counts[90:], labels[90:]) > 0.95
    assert model.is_blank(sparse.csr_array((1, counts.shape[1]))).all()
    assert model.explain(counts[90:91])[0].terms[0][0] in {f"x{column}" for column in counts[90].indices}


def test_signed_features_with_a_curved_boundary():
    points, labels = make_circles(400, noise=0.08, factor=0.5, random_state=0)
    points *= [1000, 0.001]
    assert tk.AutoClassifier().fit(points[:300], labels[:300]).score(points[300:], labels[300:]) > 0.95


def test_saved_and_pickled_models_predict_alike(model, tmp_path):
    texts = tickets(20, seed=3)[0]
    tk.save(model, tmp_path / "model.textkin")
    for copy in (tk.load(tmp_path / "model.textkin"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(texts), model.predict_proba(texts))
        assert copy.explain(texts) == model.explain(texts)


@pytest.mark.parametrize(
    ("settings", "docs", "labels", "message"),
    [
        ({"effort": "high"}, ["a", "b"], [0, 1], "effort must be one of fast, normal, thorough"),
        ({"random_state": -1}, ["a", "b"], [0, 1], "random_state"),
        ({}, [], [], "no documents"),
        ({}, ["a", "b"], [0], "2 documents but 1 labels"),
        ({}, ["a", "b"], ["x", "x"], "only one class, 'x'"),
        ({}, ["", "?"], [0, 1], "no document holds a word"),
        ({}, np.zeros((2, 3)), [0, 1], "only zeros"),
        ({"embed": True}, np.eye(2), [0, 1], "embed= needs texts"),
    ],
)
def test_bad_input_is_named(settings, docs, labels, message):
    with pytest.raises(tk.InputError, match=message):
        tk.AutoClassifier(**settings).fit(docs, labels)


def test_too_many_classes_are_refused(monkeypatch):
    monkeypatch.setattr(classifier, "MAX_CELLS", 8)
    with pytest.raises(tk.InputError, match="3 documents × 3 classes"):
        tk.AutoClassifier().fit(["a", "b", "c"], [0, 1, 2])


def test_documents_must_be_of_the_fitted_kind(model):
    with pytest.raises(tk.InputError, match="are texts, but these are a matrix"):
        model.predict(np.eye(3))
    with pytest.raises(NotFittedError):
        tk.AutoClassifier().predict(["a"])


def test_webkb_is_accurate_and_calibrated(shared_data):
    table = pl.read_parquet(shared_data / "webkb.parquet")
    train, test = (table.filter(split=split) for split in ("train", "test"))
    model = tk.AutoClassifier().fit(train["text"], train["label"])
    accuracy = model.score(test["text"], test["label"])
    assert accuracy > 0.935
    assert model.validation_score_ == pytest.approx(accuracy, abs=0.015)
    assert model.predict_proba(test["text"]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.015)


@pytest.mark.parametrize("n_labelled", [60, 30])
def test_an_embedding_knows_words_that_training_never_used(tmp_path, n_labelled):
    try:
        tk.measures.Embedding().download()
    except tk.InputError as error:
        pytest.skip(str(error))
    texts, labels = tickets(60, filler=2)
    labels[n_labelled:] = [None] * (60 - n_labelled)
    tk.save(tk.AutoClassifier(embed=True).fit(texts, labels), tmp_path / "model.textkin")
    model = tk.load(tmp_path / "model.textkin")
    docs = ["billed twice, want money back", "cannot sign in", "package never shipped", ""]
    assert model.is_blank(docs).tolist() == [False, False, False, True]
    assert model.predict(docs[:3]).tolist() == list(TOPICS)


@pytest.mark.parametrize("copies", [1, 20])
def test_a_handful_of_unrelated_texts_is_learned_but_not_scored_as_learnable(copies):
    random, labels, scores = np.random.default_rng(0), [0, 0, 1, 1], []
    for _ in range(12):
        texts = [f"the {''.join(random.choice(list('abcdefghijklmnop'), 8))}" for _ in labels]
        model = tk.AutoClassifier().fit(texts * copies, labels * copies)
        assert model.predict(texts).tolist() == labels
        scores.append(model.validation_score_ or 0)
    assert np.mean(scores) < 0.75
