import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracles import FORMULAS, WORKED, literal, random_counts
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from texts import LABELS, TEXTS

import textkin as tk


@pytest.mark.parametrize("name", FORMULAS)
def test_an_empty_text_matches_nothing(name):
    docs = ["red apple", "", "red cherry pie", "green apple"]
    indices, scores = tk.nearest(docs, k=3, measure=name)
    assert (indices[1] == -1).all() and np.isnan(scores[1]).all() and 1 not in indices
    assert (tk.nearest(docs, ["zebra", ""], measure=name).indices == -1).all()
    is_distance = tk.measures.get_measure(name).is_distance
    assert 1 not in np.concatenate(tk.pairs(docs, 99 if is_distance else -1, name)[:2])


@pytest.mark.parametrize("name", [name for name in FORMULAS if name not in ("bm25", "huang-kl")])
def test_a_querys_unknown_terms_count_towards_its_size(name):
    docs = ["apple", "pear tart", "plum jam"]
    (exact, longer), (alone,) = (
        tk.nearest(docs, queries, 1, name).scores[:, 0]
        for queries in (["apple", "apple lawsuit filed"], ["apple lawsuit filed"])
    )
    assert abs(exact - longer) > 0.1
    assert longer == pytest.approx(alone)


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "pearson"])
def test_the_nearest_may_share_no_term(name):
    corpus = np.array([[1, 0, 90, 90, 90, 90], [0, 1, 0, 0, 0, 0]])
    assert tk.nearest(corpus, [[1, 0, 0, 0, 0, 0]], 1, name).indices == [[1]]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_any_sparse_format(layout, dtype):
    assert_allclose(tk.pairwise(sp.csr_matrix(WORKED, dtype=dtype).asformat(layout)), tk.pairwise(WORKED))


def test_untidy_csr_is_read_right_and_left_alone():
    parts = np.array([100, 100, 0, 5, 1], np.int8), np.array([1, 1, 0, 1, 0]), np.array([0, 3, 5])
    matrix = sp.csr_array(parts, shape=(2, 2))
    assert_allclose(tk.pairwise(matrix, measure="fuzzy"), tk.pairwise([[0, 200], [1, 5]], measure="fuzzy"))
    assert matrix.indices.tolist() == [1, 1, 0, 1, 0]


@pytest.mark.parametrize("container", [tuple, np.array, pd.Series, pl.Series, iter])
def test_any_column_of_texts(container):
    assert_array_equal(tk.pairwise(container(TEXTS)), tk.pairwise(TEXTS))


@pytest.mark.parametrize("vectorizer", [tk.Vectorizer(weighting="tf", norm=None), CountVectorizer()], ids=str)
def test_a_vectorizer_overrides_the_representation(vectorizer):
    counts = CountVectorizer().fit_transform(TEXTS[:9]).toarray()
    assert_allclose(tk.pairwise(TEXTS[:9], vectorizer=vectorizer), literal("cosine", counts, counts))
    assert not hasattr(vectorizer, "vocabulary_")


@pytest.mark.parametrize("docs", [[], np.zeros((0, 3))], ids=["texts", "matrix"])
def test_no_documents(docs):
    assert tk.pairwise(docs).shape == (0, 0)
    assert tk.nearest(docs, k=2).indices.shape == (0, 2)
    assert len(tk.pairs(docs).left) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tk.pairwise([[1, np.nan]]), "row 0, column 1 holds nan"),
        (lambda: tk.pairwise([[1], [np.inf]]), "row 1, column 0 holds inf"),
        (lambda: tk.pairwise(WORKED, measure="cosign"), "unknown measure 'cosign'; choose from bm25"),
        (lambda: tk.pairwise("one text"), "put one text in a list"),
        (lambda: tk.nearest(WORKED, WORKED[:, :3]), "has 3 columns, but 5"),
        (lambda: tk.nearest(TEXTS, WORKED), "are texts, but these are a matrix"),
        (lambda: tk.nearest(WORKED, k=0), "k must be a whole number"),
        (lambda: tk.nearest(WORKED, k=10**10), "past the limit"),
        (lambda: tk.nearest(WORKED, n_jobs=0), "n_jobs"),
        (lambda: tk.pairs(WORKED, float("nan")), "threshold must be"),
        (lambda: tk.pairwise(sp.csr_array((70_000, 2))), "use nearest or pairs"),
        (lambda: tk.pairwise(sp.csr_array((1, 2**31))), "the limit is"),
        (lambda: tk.measures.SMTP(penalty=-1), "penalty must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(tk.InputError, match=message):
        call()


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 99), ("indices", -1), ("indptr", 99), ("indptr", -5)]
)
def test_a_malformed_matrix_never_reaches_a_kernel(layout, part, value):
    matrix = sp.csr_array(WORKED).asformat(layout)
    getattr(matrix, part)[1] = value
    for call in (tk.nearest, tk.KMeans(2).fit, tk.Vectorizer().fit):
        with pytest.raises(tk.InputError, match="malformed"):
            call(matrix)


@pytest.mark.parametrize("name", ["cosine", "smtp", "euclidean", "jensen-shannon"])
def test_the_graph_suits_scikit_learns_precomputed_estimators(name):
    docs = [*TEXTS, "", "zebra"]
    graph = tk.NeighborsTransformer(25, name).fit_transform(docs)
    assert (np.diff(graph.indptr) == 26).all() and (graph.diagonal() == 0).all()
    assert all(len(set(row)) == 26 for row in graph.indices.reshape(-1, 26))
    assert (np.diff(graph.data.reshape(-1, 26)) >= 0).all()
    distances = tk.measures.get_measure(name).to_distance(tk.pairwise(docs, measure=name))
    assert_allclose(graph.data[1:6], np.sort(np.delete(distances[0], [0, 60]))[:5])
    assert DBSCAN(eps=graph.data[5], metric="precomputed").fit_predict(graph)[0] == 0
    pipeline = make_pipeline(tk.NeighborsTransformer(5, name), KNeighborsClassifier(5, metric="precomputed"))
    assert pipeline.fit(TEXTS[:45], LABELS[:45]).score(TEXTS[45:], LABELS[45:]) > 0.9


def test_a_short_row_of_the_graph_is_filled_with_the_lowest_rows():
    graph = tk.NeighborsTransformer(2).fit(np.eye(5)).transform(np.eye(5)[[3]])
    assert (graph.indices.tolist(), graph.data.tolist()) == ([3, 0, 1], [0, 1, 1])


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "pearson", "jensen-shannon"])
def test_an_empty_document_is_far_from_all_whatever_its_batch(name):
    transformer = tk.NeighborsTransformer(3, name).fit(TEXTS)
    alone = transformer.transform([""]).data
    assert_array_equal(transformer.transform(["", "toner " * 99]).data[:4], alone)
    assert name == "pearson" or alone.min() >= tk.pairwise(TEXTS, measure=name).max()


class Ochiai(tk.measures.VectorMeasure):
    name = "ochiai"
    bounds = (0, 1)

    def row(weights):
        return weights > 0

    def term(a, b):
        return 1

    def finish(shared, x, y):
        return shared / (x * y) ** 0.5


def test_a_users_measure_gets_every_call_and_learner():
    counts = random_counts(0)
    assert_allclose(tk.pairwise(counts, measure=Ochiai()), tk.pairwise(counts > 0), atol=1e-9)
    assert_array_equal(tk.nearest(counts, measure=Ochiai()).indices, tk.nearest(counts > 0).indices)
    assert_array_equal(tk.pairs(counts, 0.5, Ochiai())[:2], tk.pairs(counts > 0, 0.5)[:2])
    study = tk.compare(TEXTS, LABELS, measures=Ochiai(), learners=["knn", "kmeans"])
    assert study.table["measure"].to_list() == ["ochiai"] * 2 and study.best["accuracy"] > 0.9


class Gaps(Ochiai):
    def term(a, b):
        return abs(a - b), 1.0

    def finish(shared, x, y):
        return shared[1] / (x + y - shared[1] + shared[0])


def test_a_users_first_sum_may_be_zero_for_a_match():
    rows = [[1, 2, 0], [1, 2, 0], [1, 0, 0], [3, 0, 0], [0, 0, 1]]
    assert_allclose(tk.pairwise(rows, measure=Gaps())[0], [1, 1, 0.5, 0.25, 0])
    assert tk.nearest(rows, k=4, measure=Gaps()).indices[0].tolist() == [1, 2, 3, -1]
    assert_array_equal(tk.pairs(rows, 0.5, Gaps())[:2], [[0, 0, 1], [1, 2, 2]])


class LogOchiai(Ochiai):
    bounds = (0, math.inf)
    is_distance = True

    def finish(shared, x, y):
        return -math.log(shared / math.sqrt(x * y))


def test_a_users_finish_may_be_undefined_without_a_shared_term():
    found = tk.nearest([[1, 1, 0], [1, 0, 0], [0, 0, 1]], k=2, measure=LogOchiai())
    assert_allclose(found.scores[0], [math.log(2) / 2, np.nan])


def test_a_declaration_with_self_is_refused():
    with pytest.raises(tk.InputError, match="finish without self"):

        class Method(Ochiai):
            def finish(self, shared, x, y):
                return shared
