"""Unlabelled rows teach, and the blend outlives a change of subject."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import ComplementNB, MultinomialNB

import textkin as tk
from textkin.learn.classify.auto import pseudo_labels, recipe

WORDS = np.array(
    ["".join(word) for word in np.random.default_rng(0).choice(list("bdfgklmnprtaiou"), (1000, 7))]
)


def topical(count, seed):
    """Each of three classes has 100 words, so a few short texts show only a few of them."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    own, shared = (
        labels[:, None] * 100 + random.integers(0, 100, (count, 4)),
        random.integers(300, 330, (count, 3)),
    )
    return [" ".join(row) for row in WORDS[np.hstack([own, shared])]], labels


def first(labels, count):
    return [*labels[:count], *[None] * (len(labels) - count)]


(TEXTS, LABELS), (NEW, TRUTH) = topical(600, 0), topical(300, 1)


@pytest.fixture(scope="module")
def model():
    return tk.AutoClassifier(n_jobs=1).fit(TEXTS, first(LABELS, 30))


def test_unlabelled_rows_teach_words_that_no_labelled_row_has(model):
    alone = tk.AutoClassifier().fit(TEXTS[:30], LABELS[:30])
    assert alone.score(NEW, TRUTH) < 0.85 < 0.95 < model.score(NEW, TRUTH)
    assert model.validation_score_ > 0.9
    assert (model.n_unlabelled_, alone.n_unlabelled_) == (570, 0)
    words = WORDS[:100][alone.is_blank(WORDS[:100])]
    assert not model.is_blank(words).any()
    assert (model.predict(words) == 0).mean() > 0.95
    assert model.explain(words[:1])[0].terms[0][0] == words[0]


def test_random_labels_stay_unlearnable():
    labels = np.random.default_rng(0).integers(0, 3, 150)
    model = tk.AutoClassifier().fit(
        TEXTS[:75] * 2 + TEXTS[75:], [*labels[:75]] * 2 + first(labels[75:].tolist() + [0] * 450, 75)
    )
    assert model.n_unlabelled_ == 450
    assert model.validation_score_ < 0.45
    assert model.predict_proba(NEW).max(axis=1).mean() < 0.5


def test_same_bytes_for_any_thread_count_and_after_saving(model, tmp_path):
    tk.save(tk.AutoClassifier(n_jobs=3).fit(TEXTS, first(LABELS, 30)), tmp_path / "model")
    assert_array_equal(tk.load(tmp_path / "model").predict_proba(NEW), model.predict_proba(NEW))


def test_counts_and_several_labels():
    counter = CountVectorizer().fit(TEXTS)
    model = tk.AutoClassifier().fit(counter.transform(TEXTS), first(LABELS, 30))
    assert model.score(counter.transform(NEW), TRUTH) > 0.95
    tags = [["a"], ["a", "b"], []]
    model = tk.AutoClassifier().fit(TEXTS, first([tags[label] for label in LABELS], 30))
    assert model.score(NEW, [tags[label] for label in TRUTH]) > 0.9


def test_one_label_a_class_will_do():
    model = tk.AutoClassifier().fit(TEXTS, first(LABELS, 3))
    assert model.validation_score_ is None
    assert model.score(NEW, TRUTH) > 0.9


@pytest.mark.parametrize("others", [[""] * 30, ["?!"] * 30, ["same words"] * 30, WORDS[400:430].tolist()])
def test_useless_unlabelled_rows_do_no_harm(others):
    model = tk.AutoClassifier().fit(["refund invoice", "wifi router", *others], first(["a", "b", *others], 2))
    assert model.predict(["refund", "router"]).tolist() == ["a", "b"]


def test_a_large_pool_is_sampled_and_train_says_so(monkeypatch, caplog):
    monkeypatch.setitem(recipe.EFFORTS, "fast", recipe.EFFORTS["fast"]._replace(pool_rows=400))
    with caplog.at_level("INFO", "textkin"):
        tk.train(
            pl.DataFrame({"text": TEXTS, "label": first(LABELS.astype(str).tolist(), 30)}), effort="fast"
        )
    assert "570 of 600 rows have no label; learned from the text of 370 of them too" in caplog.text


def test_a_plain_learner_hands_labels_and_unlabelled_rows_to_the_learned_measure():
    model = tk.KNNClassifier(3, "learned").fit(TEXTS, first(LABELS, 30))
    assert model.score(NEW, TRUTH) > 0.9 > tk.KNNClassifier(3).fit(TEXTS, first(LABELS, 30)).score(NEW, TRUTH)
    noise = np.random.default_rng(0).integers(0, 3, 200)
    assert tk.KNNClassifier(15, "learned").fit(TEXTS[:200], noise).score(TEXTS[:200], noise) > 0.8
    result = tk.train(pl.DataFrame({"text": TEXTS[:200], "label": noise}), measure="learned")
    assert (result.table["label"] == result.table["prediction"]).mean() < 0.45


def test_each_part_is_scored_by_naive_bayes_on_the_others():
    random = np.random.default_rng(0)
    rows, labels = sparse.csr_array(random.poisson(0.5, (50, 12)).astype(np.float32)), np.arange(50) % 3
    scores = pseudo_labels._bayes_scores([rows[part::5] for part in range(5)], np.eye(3, dtype="f4")[labels])
    rest = np.arange(50) % 5 != 2
    peer = MultinomialNB(alpha=pseudo_labels._SMOOTHING, fit_prior=False).fit(rows[rest], labels[rest])
    assert_allclose(
        special.log_softmax(scores[~rest], axis=1), peer.predict_log_proba(rows[~rest]), atol=1e-3
    )


def test_the_blend_keeps_up_with_complement_bayes_on_new_subjects(shared_data, tmp_path):
    """Each snippet opens with its subreddit, which gives the class away. The last of each class is new."""
    classes = [
        ["archlinux", "networking", "sysadmin", "SQL", "htpc", "vmware", "excel", "techsupport"],
        ["Diablo", "DnD", "EDH", "aoe2", "yugioh", "Civcraft", "Guildwars2"],
        ["C25K", "gainit", "triathlon", "Fitness"],
        ["Accounting", "investing", "freelance", "smallbusiness"],
        ["AskAcademia", "TEFL", "GradSchool"],
        ["Beatmatch", "musictheory", "edmproduction"],
    ]
    posts = pl.read_parquet(shared_data / "reddit-selfposts.parquet").group_by("label").head(100)

    def snippets(subjects):
        rows = [
            (" ".join([name, *[word for word in text.split() if len(word) > 4][:18]]), label)
            for label, names in enumerate(classes)
            for name in names[subjects]
            for text in posts.filter(label=name)["text"]
        ]
        return map(list, zip(*rows, strict=True))

    (texts, labels), (new, truth) = snippets(slice(-1)), snippets(slice(-1, None))
    model, weights = tk.AutoClassifier().fit(texts, labels), TfidfVectorizer().fit(texts)
    tk.save(model, tmp_path / "model")
    accuracy = tk.load(tmp_path / "model").score(new, truth)
    assert (
        accuracy
        > ComplementNB().fit(weights.transform(texts), labels).score(weights.transform(new), truth) - 0.02
    )
    model.ensemble_.blend.fallback = None
    assert accuracy > model.score(new, truth) + 0.02
