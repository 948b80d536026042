import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from sklearn.datasets import load_svmlight_file, make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks
from texts import LABELS, TEXTS, TOPICS, make_corpus

import textkin as tk
from textkin.learn.cluster.auto import assign, recipe
from textkin.learn.cluster.auto.ensemble import _average_link
from textkin.learn.cluster.auto.themes import Themes


def topical(sizes, seed=0):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    words = [
        [f"t{t}w{i}" for i in rng.integers(15, size=8)] + [f"c{i}" for i in rng.integers(50, size=4)]
        for t in labels
    ]
    return [" ".join(some) for some in words], labels


def test_topics_are_found_named_and_predicted():
    model = tk.AutoClusterer().fit([*TEXTS, "", None])
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(model.labels_[:-2], LABELS) == 1
    assert model.labels_[-2:].tolist() == [-1, -1]
    for label, (name, typical) in enumerate(zip(model.names_, model.typical_, strict=True)):
        assert set(name.replace(",", "").split()) <= set(TOPICS[LABELS[typical[0]]].split())
        assert model.scores_[typical].tolist() == sorted(set(model.scores_[model.labels_ == label]))[::-1][:5]
    assert model.predict([*make_corpus(3, seed=1)[0], "zebra", ""]).tolist() == [*model.labels_[:3], -1, -1]


def test_scores_are_cosines_to_the_centre():
    model = tk.AutoClusterer(3).fit([*TEXTS, ""])
    rows = tk.Vectorizer("sublinear", stop_words="auto", stem="auto").fit_transform([*TEXTS, ""]).toarray()
    centres = normalize([rows[model.labels_ == label].sum(axis=0) for label in range(3)])
    np.testing.assert_allclose(model.scores_, [*(rows * centres[model.labels_]).sum(axis=1)[:-1], np.nan])


@pytest.mark.parametrize("sizes", [[6, 6], [100, 100], [20] * 5, [200, 100, 50], [40] * 10])
def test_the_number_is_picked_and_clusters_fall_in_size(sizes):
    texts, labels = topical(sizes)
    np.testing.assert_array_equal(tk.AutoClusterer().fit_predict(texts), labels)


@pytest.mark.parametrize("form", ["counts", "weights", "dense", "table"])
def test_other_inputs(form, tmp_path):
    docs = tk.Vectorizer(*(["tfidf"] if form == "weights" else ["tf", None])).fit_transform(TEXTS)
    if form == "dense":
        docs = docs.toarray()
    if form == "table":
        pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / "in.csv")
        docs = tk.read(tmp_path / "in.csv")
    model = tk.AutoClusterer(3).fit(docs)
    assert adjusted_rand_score(model.labels_, LABELS) == 1
    np.testing.assert_array_equal(model.predict(docs), model.labels_)


def test_signed_features():
    rows, labels = make_blobs(300, 20, centers=4, random_state=0)
    assert adjusted_rand_score(tk.AutoClusterer().fit_predict(rows), labels) == 1


@pytest.mark.parametrize(
    ("texts", "k", "expected"),
    [
        (["alone"], None, [0]),
        (["alone"], 3, [0]),
        (["same words"] * 50, None, [0] * 50),
        (["same words"] * 50, 4, [0] * 50),
        (["", " ", "?"], None, [-1] * 3),
        (["", ""], 2, [-1] * 2),
        (["cat", "dog", "dog", ""], 3, [1, 0, 0, -1]),
        (["cat", "dog"] * 20, None, [0, 1] * 20),
        (["cat " * 100_000, "cat", "dog"], 2, [0, 0, 1]),
        (["cat", "dog", "bird"], 1, [0, 0, 0]),
    ],
)
def test_degenerate_corpora(texts, k, expected, caplog):
    model = tk.AutoClusterer(k).fit(texts)
    assert model.labels_.tolist() == model.predict(texts).tolist() == expected
    assert model.n_clusters_ == len(model.names_) == len(model.typical_) == max(expected) + 1
    assert ("too few documents differ" in caplog.text) == (model.n_clusters_ < (k or 0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(150))
def test_properties_on_small_random_input(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 40), rng.integers(1, 60)
    rows = rng.poisson(rng.choice([0.03, 0.2, 2]), shape) * rng.choice([[1], [0.3], [1, -1]][seed % 3], shape)
    rows = rows[rng.integers(len(rows), size=len(rows))]
    k = int(rng.integers(1, 12)) if seed % 4 else None
    model = tk.AutoClusterer(k, random_state=seed).fit(rows)
    labels, sizes = model.labels_, np.bincount(model.labels_ + 1)[1:]
    np.testing.assert_array_equal(labels == -1, ~rows.any(axis=1))
    np.testing.assert_array_equal(model.predict(rows), labels)
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()
    assert len(set(model.names_)) == len(sizes) <= (k or len(rows))
    if k and shape[1] > 10:
        assert len(sizes) == min(
            k, len(np.unique(normalize(rows[labels >= 0]).round(9), axis=0)) if len(sizes) else 0
        )


def test_documents_outside_the_sample_join_its_clusters(monkeypatch):
    monkeypatch.setattr(recipe, "SAMPLE", 150)
    texts, labels = topical([400, 300, 200])
    np.testing.assert_array_equal(tk.AutoClusterer(3).fit_predict(texts), labels)


def test_threads_and_table_size_change_nothing(monkeypatch):
    texts, _ = topical([100] * 6)
    one = tk.AutoClusterer(50, n_jobs=1).fit(texts)
    monkeypatch.setattr(assign, "_TABLE_CELLS", 1)
    two = tk.AutoClusterer(50, n_jobs=3).fit(texts)
    assert one.labels_.tobytes() + one.scores_.tobytes() == two.labels_.tobytes() + two.scores_.tobytes()
    assert one.key_phrases_ == two.key_phrases_


@pytest.mark.parametrize("seed", range(3))
def test_average_link_of_groups_matches_scipy_on_their_members(seed):
    rng = np.random.default_rng(seed)
    rows, counts = normalize(rng.random((15, 6))), rng.integers(1, 5, 15)
    groups = np.repeat(np.arange(15), counts)
    tree = linkage(squareform(np.abs(1 - rows[groups] @ rows[groups].T), checks=False), "average")
    merges = _average_link(groups, rows * counts[:, None])
    for left in range(1, 16):
        assert adjusted_rand_score(merges.cut(left)[groups], cut_tree(tree, left)[:, 0]) == 1


def test_themes_are_alike_within_a_topic_and_stand_in_for_absent_groups():
    texts, labels = topical([200, 200])
    themes = Themes.learn(tk.Vectorizer("sublinear").fit_transform(texts), np.random.default_rng(0))
    cosines, same = themes.vectors @ themes.vectors.T, labels[:, None] == labels
    assert cosines[same].min() > 0.99 > 0.5 > cosines[~same].max()
    groups, agreement = np.append(labels, 2), np.array([[1, 0, 0], [0, 1, 0.5], [0, 0.5, 1]])
    means = [themes.vectors[labels == label].mean(axis=0) for label in (0, 1, 1)]
    np.testing.assert_allclose(themes.means(groups, agreement), means, atol=1e-5)


def test_a_large_topic_stays_whole_beside_small_ones(shared_data):
    rows, classes = load_svmlight_file(str(shared_data / "cluto" / "classic.svmlight.gz"), zero_based=True)
    assert normalized_mutual_info_score(classes, tk.AutoClusterer(4).fit_predict(rows)) > 0.85


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kinds", [3, 200, 400])
def test_a_corpus_that_teaches_the_vectors_little(kinds):
    texts = [f"word{n % kinds} one two three four five six seven eight" for n in range(400)]
    model = tk.AutoClusterer(2, language="none").fit(texts)
    assert model.n_clusters_ == 2
    np.testing.assert_array_equal(model.predict(texts), model.labels_)


def test_language_and_ignore():
    texts = [f"{brand} {brand} {text}" for text, brand in zip(TEXTS, ["acme", "globex"] * 30, strict=True)]
    model = tk.AutoClusterer(3, language="english", ignore=["acme", "globex"]).fit(texts)
    assert model.labels_.tolist() == tk.AutoClusterer(3, language="english").fit_predict(TEXTS).tolist()
    assert not any("acme" in phrase for phrases in model.key_phrases_ for phrase in phrases)
    assert model.predict(["acme"]).tolist() == [-1]


def test_news_articles(shared_data):
    table = pl.read_parquet(shared_data / "bbc.parquet")
    model = tk.AutoClusterer().fit(table["text"])
    assert normalized_mutual_info_score(table["label"], model.labels_) > 0.85
    assert any("labour" in name for name in model.names_)


@pytest.mark.parametrize(
    ("settings", "docs", "message"),
    [
        ({"n_clusters": 0}, TEXTS, "n_clusters"),
        ({"n_clusters": 2.5}, TEXTS, "n_clusters"),
        ({"n_clusters": 1001}, TEXTS, "limit"),
        ({"random_state": -1}, TEXTS, "random_state"),
        ({"n_jobs": 0}, TEXTS, "n_jobs"),
        ({"ignore": "acme"}, np.eye(3), "need texts"),
        ({}, [], "no documents"),
        ({"embed": True}, np.eye(3), "needs texts"),
        ({}, "one text", "list of documents"),
    ],
)
def test_bad_input(settings, docs, message):
    with pytest.raises(tk.InputError, match=message):
        tk.AutoClusterer(**settings).fit(docs)


def test_predict_refuses_another_kind_of_input():
    with pytest.raises(tk.InputError, match="pass texts"):
        tk.AutoClusterer(2).fit(TEXTS).predict(np.eye(3))
    with pytest.raises(tk.InputError, match="pass a matrix"):
        tk.AutoClusterer(2).fit(np.eye(3)).predict(TEXTS)


def test_the_core_does_not_import_scikit_learn():
    code = (
        "import sys; from textkin.learn.cluster.auto.clusterer import EnsembleClusterer;"
        "EnsembleClusterer().fit([[1, 0], [2, 1], [0, 3]]); sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@parametrize_with_checks([tk.AutoClusterer(2)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_a_sentence_model_joins_texts_that_share_no_word():
    try:
        tk.measures.Embedding().download()
    except tk.InputError as error:
        pytest.skip(str(error))
    texts = ["puppy", "kitten", "dog", "cat", "violin", "cello", "piano", ""]
    model = tk.AutoClusterer(2, embed=True).fit(texts)
    assert model.labels_.tolist() == [0, 0, 0, 0, 1, 1, 1, -1]
    assert model.predict(["hamster", "trumpet", ""]).tolist() == [0, 1, -1]
    assert adjusted_rand_score(tk.AutoClusterer(3, embed=True).fit_predict(TEXTS), LABELS) == 1
