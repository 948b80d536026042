import random
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from textkin import InputError
from textkin.text import scan
from textkin.text.counts import count_terms
from textkin.text.model import TermModel
from textkin.text.weights import WEIGHTINGS, Weights, select_columns

COUNTS = np.array([[2, 1, 0, 3, 0], [1, 1, 2, 0, 0], [4, 0, 1, 1, 0], [0, 0, 0, 2, 5]])
TEXTS = [" ".join(np.repeat(list("abcde"), row)) for row in COUNTS]
FIRST_ROW = {
    "binary": (1, 1, 0, 1, 0),
    "tf": (2, 1, 0, 3, 0),
    "relative": (0.333333, 0.166667, 0, 0.5, 0),
    "tfidf": (2.446287, 1.510826, 0, 3.669431, 0),
    "tfidf-plain": (0.575364, 0.693147, 0, 0.863046, 0),
    "sublinear": (2.070962, 1.510826, 0, 2.566904, 0),
    "bm25": (0.484503, 0.681034, 0, 0.555315, 0),
}


def random_texts(seed, n_docs):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcÉж_1", k=rng.randint(1, 12))) for _ in range(300)]
    weights = 1 / np.arange(1, 301)
    return [" ".join(rng.choices(words, weights, k=rng.randrange(30))) for _ in range(n_docs)]


def assert_canonical(rows):
    assert isinstance(rows, sparse.csr_array)
    assert (rows.dtype, rows.indices.dtype, rows.indptr.dtype) == (np.float64, np.int32, np.int32)
    assert sparse.csr_array((rows.data, rows.indices, rows.indptr), rows.shape).has_canonical_format
    assert rows.data.all()


@pytest.mark.parametrize("docs", [TEXTS, COUNTS, sparse.coo_matrix(COUNTS)], ids=["text", "dense", "sparse"])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_worked_examples(weighting, docs):
    expected = np.array(FIRST_ROW[weighting])
    for norm, size in [(None, 1), ("l1", expected.sum()), ("l2", np.linalg.norm(expected))]:
        model = TermModel(weighting, norm)
        for rows in model.fit_transform(docs), model.transform(docs):
            assert_canonical(rows)
            assert_allclose(rows.toarray()[0], expected / size, atol=1e-5)


def test_bm25_scores_of_the_worked_example():
    weights = TermModel("bm25", None).fit_transform(TEXTS).toarray()
    assert_allclose([COUNTS[1] @ weights[0], COUNTS[0] @ weights[1]], [1.165537, 1.606518], atol=1e-5)


def test_plain_idf_erases_a_term_in_every_document():
    rows = TermModel("tfidf-plain").fit_transform(["a b", "a"])
    assert_canonical(rows)
    assert_array_equal(rows.toarray(), [[0, 1], [0, 0]])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"norm": "l1", "min_df": 3, "max_df": 0.3},
        {"min_df": 0.02, "max_df": 40},
        {"ngram_range": (1, 2), "stop_words": ["a", "b", "c", "ж"]},
        {"ngram_range": (2, 3), "min_df": 2},
        {"analyzer": "char"},
        {"analyzer": "char", "ngram_range": (2, 5)},
        {"analyzer": "char", "ngram_range": (5, 6)},
    ],
    ids=str,
)
def test_agrees_with_scikit_learn_for_any_blocks_and_threads(settings, monkeypatch):
    train, test = random_texts(0, 200), random_texts(0, 230)[200:] + random_texts(1, 30)
    words = {"analyzer": "char_wb"} if "analyzer" in settings else {"token_pattern": r"\w+"}
    peer = TfidfVectorizer(**settings | words)
    expected = sparse.vstack([peer.fit_transform(train), peer.transform(test)]).toarray()
    results = []
    for block, n_jobs in [(10**6, 1), (700, 3)]:
        monkeypatch.setattr(scan, "_BLOCK_CHARACTERS", block)
        model = TermModel(**settings, n_jobs=n_jobs)
        rows = model.fit_transform(train), model.transform(test)
        assert model.terms == list(peer.get_feature_names_out())
        for part in rows:
            assert_canonical(part)
        results.append(sparse.vstack(rows).toarray())
    assert_allclose(results[0], expected)
    assert_array_equal(*results)


def test_character_ngrams_follow_stop_words_and_stems():
    settings = {"analyzer": "char", "ngram_range": (2, 3)}
    counts, terms = count_terms(["the cats", "the", "cat cats"], "english", "english", **settings)
    expected, expected_terms = count_terms(["cat", "", "cat cat"], **settings)
    assert terms == expected_terms
    assert_array_equal(counts.toarray(), expected.toarray())


def test_max_features_keeps_the_largest_totals_and_the_first_of_a_tie():
    model = TermModel(max_features=2)
    model.fit_transform(["z z z a", "c c b b"])
    assert model.terms == ["b", "z"]


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_an_unseen_term_weighs_like_one_seen_once(weighting):
    model = TermModel(weighting)
    model.fit_transform(TEXTS)
    rows = model.transform(["a 0 0", "a e e", "zz 0"], keep_unseen=True)
    assert_canonical(rows)
    assert rows.shape == (3, 7)
    assert rows.indices.tolist() == [0, 5, 0, 4, 5, 6]
    assert_allclose(rows.data[:2], rows.data[2:4])
    assert_allclose(model.transform(["a 0 0"]).toarray(), [[1, 0, 0, 0, 0]])


def test_pruned_terms_are_not_unseen():
    for train, query in [(["a b", "a"], ["a b c"]), ([[1, 1, 0], [1, 0, 0]], [[1, 2, 1]])]:
        model = TermModel("tf", None, min_df=2)
        model.fit_transform(train)
        assert_array_equal(model.transform(query).toarray(), [[1]])
        assert_array_equal(model.transform(query, keep_unseen=True).toarray(), [[1, 1]])


def test_a_matrix_keeps_its_columns_and_is_left_untouched():
    matrix = sparse.csr_array(([1.0, 0.0, 2.0, 1.0], [2, 1, 0, 0], [0, 4]), shape=(1, 4))
    rows = TermModel("tf", "l1").fit_transform(matrix)
    assert_canonical(rows)
    assert_array_equal(rows.toarray(), [[0.75, 0, 0.25, 0]])
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 0, 2, 1], [2, 1, 0, 0])


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_counting_once_equals_fitting_on_a_subset(weighting):
    texts = random_texts(2, 60)
    counts, _ = count_terms(texts)
    counts = counts[:, select_columns(counts[:40])]
    model = TermModel(weighting)
    model.fit_transform(texts[:40])
    rows = Weights.fit(counts[:40], weighting).apply(counts[40:])
    assert_allclose(rows.toarray(), model.transform(texts[40:]).toarray())


def test_fitting_again_forgets_the_first_fit():
    model = TermModel("tf", None, min_df=2)
    for train, expected in [(["a b", "a"], [[1, 3]]), (["c a", "c"], [[3, 2]])]:
        model.fit_transform(train)
        assert_array_equal(model.transform(["a b b c c c"], keep_unseen=True).toarray(), expected)


@pytest.mark.parametrize("texts", [[], ["", None, "?!"]])
@pytest.mark.parametrize(
    "settings",
    [{"weighting": "bm25"}, {"stem": "english"}, {"ngram_range": (2, 2)}, {"analyzer": "char"}],
    ids=str,
)
def test_no_terms_gives_no_columns(texts, settings):
    model = TermModel(**settings)
    assert model.fit_transform(texts).shape == (len(texts), 0)
    assert model.transform(["new words"]).shape == (1, 0)
    assert_allclose(np.sum(model.transform(["new words"], keep_unseen=True).data ** 2), 1)


def test_ngrams_of_stems_are_readable():
    model = TermModel(stem="english", ngram_range=(2, 2))
    model.fit_transform(["running studies"])
    assert [model.readable(term) for term in model.terms] == ["running studies"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weighting", "idf"),
        ("norm", "max"),
        ("stop_words", "klingon"),
        ("stop_words", [1]),
        ("stop_words", 3),
        ("stem", "klingon"),
        ("ngram_range", (2, 1)),
        ("ngram_range", 2),
        ("ngram_range", (1, 10**9)),
        ("min_df", -1),
        ("max_df", 1.5),
        ("max_df", 0),
        ("max_features", 0),
        ("analyzer", "letters"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(InputError, match=name):
        TermModel(**{name: value}).fit_transform(TEXTS)


@pytest.mark.parametrize(
    ("train", "query", "message"),
    [
        (TEXTS, COUNTS, "fitted on texts"),
        (COUNTS, TEXTS, "fitted on a matrix"),
        (COUNTS, COUNTS[:, :3], "3 columns"),
        (COUNTS, -COUNTS, "not negative"),
        (COUNTS, COUNTS * np.nan, "finite"),
        (COUNTS, [[1, 2], [3]], "a row per document"),
    ],
)
def test_bad_documents_are_explained(train, query, message):
    model = TermModel()
    model.fit_transform(train)
    with pytest.raises(InputError, match=message):
        model.transform(query)


def test_the_core_does_not_import_scikit_learn():
    code = "import sys, textkin.text.model, textkin.text.tokens; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
