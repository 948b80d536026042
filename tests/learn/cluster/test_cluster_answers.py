"""What every clusterer tells `predict`."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from stored_models import FIXTURES, QUERIES
from texts import TEXTS, make_corpus

import textkin as tk

MODELS = {
    "auto": lambda: tk.AutoClusterer(3),
    "mvsc": lambda: tk.MVSC(3),
    "mvsc-learned": lambda: tk.MVSC(3, "learned"),
    "agglomerative": lambda: tk.Agglomerative(3),
    "consensus": lambda: tk.Consensus(3),
    "dbscan": tk.DBSCAN,
    "snn": tk.SNN,
    "shc": tk.SHC,
    **{
        f"kmeans-{measure}": lambda measure=measure: tk.KMeans(3, measure)
        for measure in ("cosine", "euclidean", "manhattan", "jaccard", "jensen-shannon", "phrase", "learned")
    },
}


def described(name, docs=TEXTS):
    model = MODELS[name]().fit(docs)
    return model if name == "auto" else model.describe(docs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_answers_agree_with_the_fit_and_survive_saving(name, tmp_path):
    model, docs = described(name), [*TEXTS, "", "zebra"]
    tk.save(model, tmp_path / "first")
    tk.save(tk.load(tmp_path / "first"), tmp_path / "second")
    answers = tk.load(tmp_path / "second").answer(docs, explain=True)
    labels = model.predict(docs)
    placed, same = labels >= 0, np.flatnonzero(labels[:-2] == model.labels_)
    assert answers.predictions == labels.tolist()
    assert answers.is_blank.tolist() == (~placed).tolist()
    assert answers.columns["name"] == [model.names_[c] if c >= 0 else None for c in labels]
    np.testing.assert_allclose(answers.columns["score"][same], model.scores_[same], atol=1e-6)
    assert ((answers.confidence[placed] > 0) & (answers.confidence[placed] <= 1)).all()
    assert np.median(answers.confidence[placed]) > (0.5 if name == "shc" else 0.8)  # which splits the topics
    for label, (terms, rows) in zip(labels[placed], np.array(answers.reasons, object)[placed], strict=True):
        assert list(terms) == model.key_phrases_[label][:5]
        assert set(rows) <= set(model.example_rows) & set(np.flatnonzero(model.labels_ == label))


@pytest.mark.parametrize("name", ["auto", "kmeans-cosine", "mvsc", "agglomerative"])
def test_a_document_between_two_topics_is_a_toss_up(name):
    texts = ["red apple", "red cherry", "apple cherry", "fast car", "fast train", "car train"] * 3
    texts = [f"{text} item{number}" for number, text in enumerate(texts)]
    model = MODELS[name]().set_params(n_clusters=2).fit(texts)
    clear, mixed = model.answer(["red apple cherry", "red fast"]).confidence
    assert clear > 0.9
    assert mixed == pytest.approx(0.5, abs=0.1)


def test_euclidean_confidence_follows_the_way_from_border_to_centre():
    rows, _ = make_blobs(200, centers=[[0, 0], [10, 0]], random_state=0)
    model = tk.KMeans(2, "euclidean").fit(rows)
    first, second = model.cluster_centers_
    way = np.array([0.001, 0.2, 1])
    found = model.answer((first + second) / 2 + way[:, None] * (first - second) / 2).confidence
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-5 * way)), rtol=1e-5)


@pytest.mark.parametrize(
    "name",
    ["auto-clusterer", "kmeans", "kmeans-csmtp", "kmeans-phrase", "mvsc", "consensus", "dbscan", "snn"],
)
def test_a_format_1_model_gives_probabilities(name):
    answers = tk.load(FIXTURES / "v1" / f"{name}.textkin").answer(QUERIES)
    assert answers.is_blank.tolist() == [False] * 3 + [True] * 2
    assert ((answers.confidence[:3] > 0.6) & (answers.confidence[:3] <= 1)).all()
    assert ("score" in answers.columns) == (name in ("auto-clusterer", "kmeans"))


def test_another_fit_drops_the_old_names():
    model = described("kmeans-cosine").fit(make_corpus(9, seed=2)[0])
    assert (model.example_rows, model.answer(TEXTS).columns) == ([], {})
    with pytest.raises(tk.InputError, match="needs named clusters"):
        model.answer(TEXTS, explain=True)
    with pytest.raises(tk.InputError, match="were fitted"):
        model.describe(TEXTS)


@pytest.mark.parametrize("name", ["auto", "kmeans-cosine"])
def test_near_copies_count_once_in_names_and_typical_documents(name):
    notice = (
        "zanzibar quokka newsletter went out to every subscriber with the refund invoice once again today"
    )
    others = [
        f"refund invoice {word}" for word in ("late", "wrong", "missing", "double", "lost", "old", "due")
    ]
    texts = [
        f"{notice} {ending}" for ending in ("thanks", "cheers", "regards", "bye", "ok", "yours")
    ] * 2 + others
    model = MODELS[name]().set_params(n_clusters=1).fit(texts)
    model = model if name == "auto" else model.describe(texts)
    assert "zanzibar" not in model.names_[0]
    assert sum(row < 12 for row in model.typical_[0]) == 1
