"""Each job on a cluster, against the same call on one machine."""

import os
import pickle
import signal

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import textkin as tk

QUERIES = ["refund for a card", "", "unheard of", "router outage unheard", "zebra"] * 4


def assert_same(found, expected):
    *rows, scores = found
    assert_array_equal(rows, expected[:-1])
    assert_allclose(scores, expected[-1], rtol=1e-11)


def assert_same_clusters(found, expected):
    assert_array_equal(found.labels_, expected.labels_)
    assert found.n_iter_ == expected.n_iter_
    assert found.inertia_ == pytest.approx(expected.inertia_, rel=1e-9)
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weighting": "bm25", "norm": None, "stop_words": "auto", "stem": "auto", "min_df": 2, "max_df": 0.3},
        {"ngram_range": (1, 2), "stem": "english", "max_features": 50},
        {"analyzer": "char", "ngram_range": (2, 3), "stem": "english"},
    ],
)
def test_vectorizer(client, texts, folder, settings):
    here, there = tk.Vectorizer(**settings), tk.Vectorizer(**settings)
    expected, found = here.fit_transform(texts), there.fit_transform(tk.ParquetFolder(folder), client=client)
    assert type(found) is type(expected)
    assert_array_equal(found.toarray(), expected.toarray())
    for name in ("terms", "pruned_terms", "surface", "rules"):
        assert getattr(there.model_, name) == getattr(here.model_, name)
    assert_array_equal(there.transform(QUERIES).toarray(), here.transform(QUERIES).toarray())


@pytest.mark.parametrize(
    "measure", ["cosine", "euclidean", "jensen-shannon", "smtp", "bm25", "it-sim", "huang-kl", "learned"]
)
def test_nearest(client, texts, measure):
    assert_same(tk.nearest(texts, None, 40, measure, client=client), tk.nearest(texts, None, 40, measure))


@pytest.mark.parametrize("measure", ["cosine", "bm25", "jensen-shannon", "learned-bm25"])
def test_queries_keep_their_unseen_terms(client, texts, measure):
    assert_same(tk.nearest(texts, QUERIES, 5, measure, client=client), tk.nearest(texts, QUERIES, 5, measure))


@pytest.mark.parametrize(
    ("measure", "threshold"), [("cosine", 0.6), ("bm25", 8), ("euclidean", 3), ("cosine", 2)]
)
def test_pairs(client, texts, measure, threshold):
    assert_same(tk.pairs(texts, threshold, measure, client=client), tk.pairs(texts, threshold, measure))


@pytest.mark.parametrize("measure", ["cosine", "euclidean", "smtp", "jensen-shannon", "learned"])
def test_kmeans(client, texts, measure):
    model = tk.KMeans(5, measure, n_init=2, max_iter=6)
    assert_same_clusters(tk.KMeans(**model.get_params()).fit(texts, client=client), model.fit(texts))


def test_a_signed_matrix(client):
    rows = np.random.default_rng(0).normal(size=(90, 6))
    assert_same(tk.nearest(rows, rows[:3], client=client), tk.nearest(rows, rows[:3]))
    here, there = (tk.KMeans(3, "euclidean", init=[80, 2, 40]) for _ in range(2))
    assert_same_clusters(there.fit(rows, client=client), here.fit(rows))
    assert_array_equal(there.predict(sp.csr_array(rows), client=client), here.labels_)


def test_predict(client, labelled, folder):
    texts, labels = labelled
    model = tk.KNNClassifier().fit(texts[:60], labels[:60])
    assert_array_equal(model.predict(tk.ParquetFolder(folder), client=client), model.predict(texts))
    assert_array_equal(model.predict_proba(texts, client=client), model.predict_proba(texts))
    several = tk.KNNClassifier().fit(texts, [[label, "ticket"] for label in labels])
    assert several.predict(texts, client=client) == several.predict(texts)


def test_compare(client, labelled):
    settings = {"measures": ["cosine", "smtp", "bm25"], "learners": ["knn", "kmeans"], "folds": 2}
    found, expected = tk.compare(*labelled, **settings, client=client), tk.compare(*labelled, **settings)
    assert found.table.drop("seconds").equals(expected.table.drop("seconds"))


def test_a_fitted_model_holds_nothing_of_the_cluster(client, texts, tmp_path):
    vectorizer = tk.Vectorizer(stem="english").fit(texts, client=client)
    model = tk.KMeans(3, n_init=1).fit(texts, client=client)
    assert b"distributed" not in pickle.dumps([vectorizer, model])
    tk.save(model, tmp_path / "model")
    assert_array_equal(tk.load(tmp_path / "model").predict(texts), model.labels_)


def fatal_cosine(folder, n_calls):
    """Cosine, which kills the worker that makes the nth use of it."""
    caller = os.getpid()

    class Fatal(tk.measures.Cosine):
        @property
        def formula(self):
            if os.getpid() != caller:
                with open(folder / "calls", "ab", buffering=0) as calls:
                    calls.write(b".")
                    if calls.tell() == n_calls:
                        (folder / "killed").write_text(str(os.getpid()))
                        os.kill(os.getpid(), signal.SIGKILL)
            return super().formula

    return Fatal()


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX signals")
@pytest.mark.parametrize("job", ["nearest", "kmeans"])
def test_a_worker_killed_mid_run(client, texts, folder, tmp_path, job):
    client.wait_for_workers(2, timeout=60)
    before = client.run(os.getpid).values()
    if job == "nearest":
        found = tk.nearest(tk.ParquetFolder(folder), measure=fatal_cosine(tmp_path, 7), client=client)
        assert_same(found, tk.nearest(texts))
    else:
        found = tk.KMeans(5, fatal_cosine(tmp_path, 22), n_init=1).fit(texts, client=client)
        assert_same_clusters(found, tk.KMeans(5, n_init=1).fit(texts))
    assert int((tmp_path / "killed").read_text()) in before
