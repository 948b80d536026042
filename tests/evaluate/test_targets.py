"""Labels are cleaned in one place, and every classifier takes what comes out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import textkin as tk
from textkin.evaluate.targets import read_labels

TEXTS = ["server down now", "thanks for the lunch", "server on fire now", "lunch menu today", "server lunch"]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["a", None, "b", " ", float("nan")], ["a", "b"]),
        (np.array(["a", "", "b", "", "\t"]), ["a", "b"]),
        (np.array([1, np.nan, 2, np.nan, np.nan]), [1, 2]),
        (pd.Series([1, None, 2, None, None], dtype="Int64"), [1, 2]),
        (pd.Series(["a", None, "b", "", None], dtype="category"), ["a", "b"]),
        (pl.Series([True, None, False, None, None]), [True, False]),
        (pl.Series([["a"], None, [], None, None]), [["a"], []]),
        ([{"b", "a"}, "", ["", None], None, np.nan], [["a", "b"], []]),
        (np.array([[0, 1], [np.nan] * 2, [0, 0], [np.nan] * 2, [np.nan] * 2]), [[1], []]),
    ],
)
def test_blank_labels_mark_unlabelled_rows(labels, names):
    rows, targets = read_labels(labels, 5)
    assert rows.tolist() == [0, 2]
    assert targets.names(targets.codes) == names


def test_all_blank_is_refused():
    with pytest.raises(tk.InputError, match="every label is blank"):
        read_labels([None, " "], 2)


@pytest.mark.parametrize("model", [tk.KNNClassifier(1), tk.LinearSVM(), tk.AutoClassifier()], ids=repr)
@pytest.mark.parametrize(
    "labels",
    [
        [["urgent"], [], ["urgent"], [], None],
        ["urgent", "calm", "urgent", "calm", ""],
        pd.Series([1, 0, 1, 0, None], dtype="Int64"),
        [{1}, set(), {1}, set(), None],
        np.array([[1, 0], [0, 1], [1, 0], [0, 1], [np.nan] * 2]),
    ],
)
def test_score_takes_what_fit_took(model, labels):
    assert model.fit(TEXTS, labels).score(TEXTS, labels) == 1
    assert model.score([TEXTS[1], *TEXTS[1:]], labels, sample_weight=[2, 1, 1, 1, 9]) == pytest.approx(0.6)


def test_score_refuses_labels_of_another_kind():
    model = tk.KNNClassifier(1).fit(TEXTS, [1, 0, 1, 0, 0])
    with pytest.raises(tk.InputError, match="learned numbers, but the labels are text"):
        model.score(TEXTS, list("10100"))


@pytest.mark.parametrize("model", [tk.KNNClassifier(1), tk.AutoClassifier()], ids=repr)
def test_answers_name_rows_of_the_input(model):
    model.fit(TEXTS[::-1], [None, "calm", "urgent", "calm", "urgent"])
    answers = model.answer(["server down", ""], explain=True)
    assert answers.predictions[0] == "urgent"
    assert answers.is_blank.tolist() == [False, True]
    assert answers.confidence[0] == model.predict_proba(["server down"]).max()
    assert "server" in answers.reasons[0][0]
    assert answers.reasons[0][1] == [4, 2]
    assert list(model.example_rows) == [1, 2, 3, 4]
