import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import homogeneity_score
from sklearn.preprocessing import normalize

import textkin as tk
from textkin.errors import InputError
from textkin.measures import Learned, fit_points, learned, term_vectors
from textkin.measures.term_vectors import fit_term_vectors


def topical(n_docs, length=6, n_topics=8, seed=0):
    """Counts of a few of a topic's 60 terms, so that most pairs on one topic share none, and two stray ones."""
    rng = np.random.default_rng(seed)
    topics = rng.integers(n_topics, size=n_docs)
    own = topics[:, None] * 60 + rng.integers(60, size=(n_docs, length))
    terms = np.hstack([own, rng.integers(n_topics * 60 + 500, size=(n_docs, 2))])
    entries = np.repeat(np.arange(n_docs), length + 2), terms.ravel()
    return sp.csr_array((np.ones(terms.size), entries), (n_docs, n_topics * 60 + 500)), topics


@pytest.fixture(scope="module")
def counts():
    """More than a tile, with a run of copies and an empty row."""
    matrix = topical(1300)[0].toarray()
    matrix[1000:1040], matrix[7] = matrix[3], 0
    return sp.csr_array(matrix)


def by_definition(points, counts):
    units = TfidfTransformer(sublinear_tf=True).fit_transform(counts).toarray()
    vectors = points.space.learned.vectors
    dense = normalize(units[:, vectors.columns] @ vectors.vectors.astype(float))
    blend = points.measure.blend
    if points.measure.name == "learned":
        joined = normalize(np.hstack([(1 - blend) ** 0.5 * units, blend**0.5 * dense]))
        return joined @ joined.T
    frequencies = np.maximum((counts > 0).sum(axis=0), 1)
    limits = 2.2 * (counts @ np.log1p((len(units) - frequencies + 0.5) / (frequencies + 0.5)))
    return (1 - blend) * tk.pairwise(counts, measure="bm25") / limits.clip(min=1e-9)[
        :, None
    ] + blend * dense @ dense.T


@pytest.fixture(scope="module", params=["learned", "learned-bm25"])
def points(request, counts):
    return fit_points(counts, request.param)


def test_scores_follow_the_definition(points, counts):
    assert_allclose(points.block(), by_definition(points, counts), atol=1e-6)


@pytest.mark.parametrize("k", [1, 10, 50])
@pytest.mark.parametrize("own", [True, False])
def test_the_nearest_are_the_best_of_all_scores(points, k, own):
    scores = points.block()
    scores[(scores == 0) | (np.eye(len(points), dtype=bool) & own)] = -np.inf
    found = points.nearest(None if own else points[:], k)
    best = -np.sort(-scores, axis=1)[:, :k]
    assert_allclose(np.nan_to_num(found.scores, nan=-np.inf), best, atol=2e-11)
    assert_allclose(np.take_along_axis(scores, found.indices, 1), best, atol=2e-11)
    assert (found.indices[7] == -1).all()
    tied = np.diff(found.scores, axis=1) == 0
    assert (np.diff(found.indices, axis=1)[tied] > 0).all()


@pytest.mark.parametrize("threshold", [-0.01, 0.15, 0.75, 1])
def test_pairs_are_the_scores_that_reach_the_threshold(points, threshold):
    scores = points.block()
    wanted = (scores >= threshold) & (scores != 0)
    for queries, expected in ((None, np.triu(wanted, 1)), (points[:300], wanted[:300])):
        left, right, found = points.within(queries, threshold=threshold)
        assert_array_equal([left, right], expected.nonzero())
        assert_allclose(found, scores[left, right], atol=2e-11)


def test_a_copy_scores_1_even_without_vectors():
    docs = ["printer toner empty", "printer toner low", "zebra quagga", "printer jam"]
    assert_array_equal(tk.pairwise(docs, docs, "learned").diagonal(), 1)


def test_it_finds_a_topic_that_shares_no_term():
    counts, topics = topical(1000)
    strangers = (counts @ counts.T).toarray() == 0
    scores, same = tk.pairwise(counts, measure="learned"), topics[:, None] == topics
    assert np.quantile(scores[strangers & same], 0.05) > np.quantile(scores[strangers & ~same], 0.95)


def test_a_rare_word_tells_documents_on_one_topic_apart():
    docs = [f"parcel late courier order{n}x" for n in range(30)] + ["refund card charged"] * 5
    for measure in ("learned", "learned-bm25"):
        assert tk.nearest(docs, ["parcel order17x"], 1, measure).indices[0, 0] == 17


@pytest.mark.parametrize("kind", ["all", "some", "several", "many classes"])
def test_labels_join_topics_that_the_text_keeps_apart(kind, monkeypatch):
    counts, topics = topical(1200)
    classes = topics % 2
    labels = np.where(np.arange(1200) % 2, classes, -1) if kind == "some" else classes
    if kind == "several":
        labels = np.stack([classes == 0, classes == 1, np.arange(1200) % 50 == 0], axis=1)
    if kind == "many classes":
        monkeypatch.setattr(term_vectors, "_MOST_CLASSES", 1)
    points = fit_points(counts[:1000], "learned", labels=labels[:1000])
    scores = points.block(points.space.encode(counts[1000:]))
    other_topic, same_class = topics[1000:, None] != topics[:1000], classes[1000:, None] == classes[:1000]
    assert scores[other_topic & same_class].mean() > scores[~same_class].mean() + 0.1


def test_any_thread_count_gives_the_same_bytes(counts):
    one, three = (fit_points(counts, "learned", n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one.space.learned.vectors.vectors, three.space.learned.vectors.vectors)
    assert_array_equal(one.nearest().scores, three.nearest().scores)
    assert (fit_points(counts, Learned(seed=1)).block() != one.block()).any()


def test_a_sample_does_not_depend_on_how_the_rows_are_parted(counts, monkeypatch):
    monkeypatch.setattr(learned, "MOST_ROWS", 400)
    whole = fit_points(counts, "learned").space.learned.vectors
    parted = Learned().learn_from(
        lambda tally, combine=np.add: tuple(map(combine, tally(counts[:500]), tally(counts[500:])))
    )
    assert_array_equal(parted.vectors.vectors, whole.vectors)
    assert 300 < len(whole.columns) < np.count_nonzero((counts > 0).sum(axis=0) > 1) - 100


def test_a_huge_corpus_is_sampled_with_its_labelled_rows(monkeypatch):
    monkeypatch.setattr(term_vectors, "MOST_ROWS", 20)
    labels = np.where(np.arange(500) < 490, -1, np.arange(500) % 2)
    in_twos = sp.csr_array(np.eye(250).repeat(2, axis=0))
    assert set(range(245, 250)) <= set(fit_term_vectors(in_twos, labels).columns) != set(range(250))


@pytest.mark.parametrize("docs", [[""], ["alone"], ["", "the"], ["red fox", "blue hen"], ["fox", "fox"]])
@pytest.mark.parametrize("measure", ["learned", "learned-bm25"])
def test_tiny_corpora(docs, measure):
    found = tk.nearest(docs, k=2, measure=measure)
    assert (found.indices >= 0).sum() == 2 * (docs == ["fox", "fox"])


def test_unit_rows_give_the_scores_and_a_centre_of_one_is_that_document(counts):
    points = fit_points(counts[:200], "learned")
    units = points.measure.unit_rows(points)
    assert_allclose((units @ units.T).toarray(), points.block(), atol=1e-10)
    centres = points[:5].centres(np.arange(5), 5)
    assert_allclose(centres.scores(points), points[:5].block(points), atol=1e-6)


def test_score_parts_add_up_and_name_words_of_either_side(points):
    parts = list(points.measure.score_parts(points[0:1], points[1:2]))
    assert sum(part for *_, part in parts) == pytest.approx(points.block()[0, 1], abs=1e-9)
    assert {"first", "second"} <= {side for _, side, _ in parts}


@pytest.mark.parametrize("settings", [{"blend": 1}, {"blend": -0.1}, {"seed": -1}])
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Learned(**settings)


LEARNERS = "KNNClassifier MLkNN Rocchio SimilarityNB KMeans MVSC Agglomerative DBSCAN SNN SHC Consensus"


@pytest.mark.parametrize("name", LEARNERS.split())
def test_every_learner_finds_the_topics_and_survives_a_file(name, tmp_path):
    counts, topics = topical(300, length=12, n_topics=3)
    model = getattr(tk, name)(measure="learned")
    if "n_clusters" in model.get_params():
        model.set_params(n_clusters=3)
    labels = np.eye(3, dtype=int)[topics] if name == "MLkNN" else topics
    tk.save(model.fit(counts[:240], labels[:240]), tmp_path / "model.textkin")
    loaded = tk.load(tmp_path / "model.textkin")
    if is_classifier(model):
        assert_array_equal(loaded.predict_proba(counts[240:]), model.predict_proba(counts[240:]))
        assert model.score(counts[240:], labels[240:]) > 0.95
    else:
        found = loaded.labels_
        assert homogeneity_score(topics[:240][found >= 0], found[found >= 0]) > 0.9
        assert (found >= 0).mean() > 0.3
