"""What all the clusterers that work from pairs have in common."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from texts import LABELS, TEXTS, make_corpus

import textkin as tk
from textkin.measures.fitting import fit_points

CLUSTERERS = [
    tk.Agglomerative(),
    tk.DBSCAN(),
    tk.SNN(),
    tk.SNN(variant="jarvis-patrick"),
    tk.SHC(),
    tk.SHC(overlap=True, reassign=True),
    tk.Consensus(n_runs=6),
]
every_clusterer = pytest.mark.parametrize("clusterer", CLUSTERERS, ids=str)


def under(clusterer, measure, **settings):
    return clone(clusterer).set_params(measure=measure, **settings)


@every_clusterer
@pytest.mark.parametrize("measure", ["cosine", "jensen-shannon", "phrase"])
def test_topics_are_found_untuned_and_new_documents_placed(clusterer, measure):
    model = pickle.loads(pickle.dumps(under(clusterer, measure).fit(TEXTS)))
    assert tk.clustering_scores(LABELS, model.labels_)["purity"] > 0.9
    assert model.labels_.max() < 20
    new, topics = make_corpus(30, seed=1)
    topic_of = dict(zip(model.labels_, LABELS, strict=True))
    assert np.mean([topic_of.get(label) for label in model.predict(new)] == np.array(topics)) > 0.8
    assert model.predict(["", "zebra"]).tolist() == [-1, -1]


@every_clusterer
@pytest.mark.parametrize("measure", ["cosine", "euclidean", "phrase"])
def test_degenerate_collections(clusterer, measure):
    model = under(clusterer, measure)
    assert model.fit_predict(["", " "]).tolist() == model.predict(["apple", ""]).tolist() == [-1, -1]
    assert model.fit_predict(["apple pie"]).tolist() == model.predict(["apple pie"]).tolist()
    assert model.fit_predict(["apple pie"] * 9).tolist() == [0] * 9
    labels = model.fit_predict(["", "toner " * 100_000, *TEXTS[:20], TEXTS[0]])
    assert labels[0] == -1
    assert labels[2] == labels[-1]


@every_clusterer
def test_copies_are_scored_once(clusterer):
    model = clone(clusterer).fit(TEXTS + TEXTS[:1] * 20_000)
    assert len(model.points_) <= len(TEXTS)
    assert (model.labels_[len(TEXTS) :] == model.labels_[0]).all()


@every_clusterer
def test_threads_and_refitting_change_nothing(clusterer):
    texts = make_corpus(600)[0]
    model = under(clusterer, "cosine", n_jobs=3).fit(TEXTS)
    model.predict(TEXTS)
    alone = under(clusterer, "cosine", n_jobs=1).fit(texts)
    np.testing.assert_array_equal(model.fit_predict(texts), alone.labels_)
    np.testing.assert_array_equal(model.predict(TEXTS), alone.predict(TEXTS))


@pytest.mark.parametrize("corpus", ["bbc", "banking77"])
@pytest.mark.parametrize("measure", ["cosine", "jensen-shannon", "pearson"])
def test_defaults_split_real_texts(shared_data, corpus, measure):
    points = fit_points(
        pl.read_parquet(shared_data / f"{corpus}.parquet")["text"].sample(400, seed=0), measure
    )
    for clusterer in CLUSTERERS:
        labels = under(clusterer, measure).fit_predict(points)
        sizes = np.bincount(labels[labels >= 0])
        assert sizes.sum() - sizes.max() > 30, clusterer


def test_defaults_find_several_clusters_under_a_measure_ruled_by_length(shared_data):
    texts = pl.read_parquet(shared_data / "20ng.parquet")["text"].sample(500, seed=0)
    points = fit_points(texts, "euclidean")
    assert np.bincount(tk.Consensus(measure="euclidean").fit_predict(points)).max() <= 450
    assert tk.DBSCAN(measure="euclidean").fit_predict(points).max() > 0


@every_clusterer
def test_an_asymmetric_measure_is_refused(clusterer):
    with pytest.raises(tk.InputError, match="bm25 is asymmetric"):
        under(clusterer, "bm25").fit(TEXTS)


@pytest.mark.parametrize(
    ("clusterer", "message"),
    [
        (tk.Agglomerative(linkage="ward"), "defined for Euclidean distance and not for cosine"),
        (tk.Agglomerative(linkage="median"), "linkage must be one of"),
        (tk.Agglomerative(2, distance_threshold=0.5), "give only one"),
        (tk.Agglomerative(61), "more than the number of documents"),
        (tk.DBSCAN(-1), "eps must be"),
        (tk.DBSCAN(min_samples=0), "min_samples must be"),
        (tk.SNN(5, min_shared=6), "no link can reach"),
        (tk.SNN(variant="x"), "variant must be"),
        (tk.SHC(40), "threshold must be"),
        (tk.Consensus(n_runs=0), "n_runs must be"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(clusterer, message):
    with pytest.raises(tk.InputError, match=message):
        clusterer.fit(TEXTS)
