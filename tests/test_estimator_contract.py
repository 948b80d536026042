import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import unmet_checks
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from texts import LABELS, TEXTS

import textkin as tk

ESTIMATORS = [
    tk.KNNClassifier(),
    tk.KNNClassifier(measure="euclidean"),
    tk.KNNClassifier(measure=tk.measures.SMTP()),
    tk.SHC(),
    tk.Agglomerative(),
    tk.DBSCAN(),
    tk.SNN(),
    tk.Consensus(n_runs=5),
    tk.MLkNN(),
    tk.Rocchio(),
    tk.SimilarityNB(),
    tk.NaiveBayes(),
    tk.LinearSVM(),
    tk.KMeans(2, n_init=2),
    tk.KMeans(2, measure="euclidean", n_init=2),
    tk.NeighborsTransformer(),
    tk.NeighborsTransformer(measure="euclidean"),
]


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=unmet_checks)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_and_a_measures_settings():
    pipeline = make_pipeline(
        tk.Vectorizer(weighting="tf", norm=None), tk.KNNClassifier(measure=tk.measures.SMTP())
    )
    grid = {"knnclassifier__n_neighbors": [1, 3], "knnclassifier__measure__penalty": [0.01, 1]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(TEXTS, LABELS)
    assert search.best_score_ > 0.9
    assert (
        search.best_estimator_[-1].space_.measure.penalty
        == search.best_params_["knnclassifier__measure__penalty"]
    )


@pytest.mark.parametrize("estimator", [tk.KNNClassifier(3), tk.KMeans(3, "smtp")], ids=str)
def test_estimators_fitted_on_text_survive_pickling(estimator):
    fitted = clone(estimator).fit(TEXTS, LABELS)
    expected = fitted.predict(TEXTS)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(TEXTS), expected)


@pytest.mark.parametrize(
    "model", [tk.KNNClassifier(1), tk.AutoClassifier("fast"), tk.KMeans(2), tk.AutoClusterer(2)]
)
def test_a_column_of_vectors_and_a_column_of_no_texts(model):
    rows, labels = np.eye(2).repeat(6, axis=0) + np.arange(24).reshape(12, 2) / 200, list("aaaaaabbbbbb")
    expected = model.fit(rows, labels).predict(rows)
    for column in (pd.Series(list(rows)), pl.Series(rows.tolist())):
        assert model.fit(column, labels).predict(column).tolist() == expected.tolist()
    model.fit(["red fox", "red hen", "blue sea", "blue sky"], list("aabb"))
    assert model.predict(np.full(2, np.nan)).tolist() == model.predict(["", ""]).tolist()
