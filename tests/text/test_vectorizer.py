import doctest
import pickle
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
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
    assert tk.Vectorizer().get_params() == {f.name: f.default for f in fields(TermModel) if f.init}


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
    texts = [text.replace("'", " ") for text in texts if text.isascii()]
    ours, peer = tk.Vectorizer(), TfidfVectorizer(token_pattern=r"\w+")
    assert abs(ours.fit_transform(texts) - peer.fit_transform(texts)).max() < 1e-12
    assert ours.vocabulary_ == peer.vocabulary_


def test_the_manual_is_true():
    manual = Path(__file__).parents[2] / "docs" / "text.md"
    result = doctest.testfile(str(manual), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed
