import doctest
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import textkin as tk
from textkin.text.model import TermModel

TEXTS = ["Cats purr.", "cats nap, cats purr", "Dogs bark!", "dogs dig and bark"]


def test_attributes_match_scikit_learn():
    ours, peer = tk.Vectorizer().fit(TEXTS), TfidfVectorizer().fit(TEXTS)
    assert ours.vocabulary_ == peer.vocabulary_
    assert_allclose(ours.idf_, peer.idf_)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


def test_pipeline_search_and_pickle():
    pipeline = make_pipeline(tk.Vectorizer(stem="english"), LinearSVC())
    search = GridSearchCV(pipeline, {"vectorizer__weighting": ["tf", "bm25"]}, cv=2).fit(TEXTS, list("ccdd"))
    assert list(pickle.loads(pickle.dumps(search)).predict(["a dog", "a cat"])) == ["d", "c"]


def test_a_clone_and_a_term_model_have_the_settings_but_not_the_fit():
    fitted = tk.Vectorizer("binary", stop_words=["and"], ngram_range=(1, 2)).fit(TEXTS)
    assert fitted.term_model() == TermModel("binary", stop_words=["and"], ngram_range=(1, 2))
    assert fitted.term_model().terms == []
    assert not hasattr(clone(fitted), "vocabulary_")
    with pytest.raises(NotFittedError):
        clone(fitted).transform(TEXTS)


def test_defaults_are_those_of_the_term_model():
    assert tk.Vectorizer().term_model() == TermModel()


def test_sparse_dot_topn_accepts_the_rows():
    rows = tk.Vectorizer().fit_transform(TEXTS)
    product = pytest.importorskip("sparse_dot_topn").sp_matmul_topn(rows, rows.T, top_n=4)
    assert_allclose(product.toarray(), (rows @ rows.T).toarray())


def test_similaripy_accepts_the_rows():
    rows = tk.Vectorizer().fit_transform(TEXTS)
    product = pytest.importorskip("similaripy").dot_product(rows, k=4, verbose=False)
    assert_allclose(product.toarray(), (rows @ rows.T).toarray(), atol=1e-6)


def test_real_messages_match_scikit_learn(shared_data):
    texts = pl.read_parquet(shared_data / "20news-raw.parquet")["text"].head(1500)
    texts = [re.sub(r"(?i)['/+#&]|\.net|www\.", " ", text) for text in texts if text.isascii()]
    ours, peer = tk.Vectorizer(), TfidfVectorizer(token_pattern=r"\w+")
    assert abs(ours.fit_transform(texts) - peer.fit_transform(texts)).max() < 1e-12
    assert ours.vocabulary_ == peer.vocabulary_


def test_the_manual_is_true():
    manual = Path(__file__).parents[2] / "docs" / "text.md"
    result = doctest.testfile(str(manual), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed


@pytest.mark.parametrize("container", [list, iter, pl.Series, lambda docs: pl.Series(docs).to_pandas()])
def test_token_lists_are_taken_as_given(container):
    docs = [[], ["New York", "C++", "a/b", "New York"], ["é", "C++", "中国人"]]
    ours = tk.Vectorizer()
    peer = TfidfVectorizer(analyzer=list)
    assert_allclose(ours.fit_transform(container(docs)).toarray(), peer.fit_transform(docs).toarray())
    assert ours.vocabulary_ == peer.vocabulary_
    assert ours.transform([None, ["a/b", "", "x\ny\0"]]).nnz == 1
    with pytest.raises(ValueError, match="fitted on token lists"):
        ours.transform(["New York"])
    with pytest.raises(ValueError, match="document 1 gives"):
        ours.transform([["a"], [3]])


def test_a_tokenizer_works_as_scikit_learns_but_is_not_saved(tmp_path):
    settings = {"tokenizer": str.split, "ngram_range": (1, 2), "stop_words": ["e-mail"]}
    texts = ["Send an E-mail, or an e-mail", "an/or C++ or"]
    ours, peer = tk.Vectorizer(**settings), TfidfVectorizer(token_pattern=None, **settings)
    assert_allclose(ours.fit_transform(texts).toarray(), peer.fit_transform(texts).toarray())
    assert ours.vocabulary_ == peer.vocabulary_
    with pytest.raises(ValueError, match="tokenizer"):
        tk.save(ours, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_result_follows_scikit_learns_sparse_interface():
    for interface, kind in ("sparray", sparse.csr_array), ("spmatrix", sparse.csr_matrix):
        with config_context(sparse_interface=interface):
            vectorizer = tk.Vectorizer()
            assert type(vectorizer.fit_transform(TEXTS)) is type(vectorizer.transform(["a"])) is kind


def test_an_array_of_nan_is_empty_texts():
    assert tk.Vectorizer().fit(TEXTS).transform(np.full(2, np.nan)).toarray().sum(axis=1).tolist() == [0, 0]
