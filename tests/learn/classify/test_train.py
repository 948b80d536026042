"""`tk.train`, and how far its score can be trusted."""

import re
from pathlib import Path

import polars as pl
import pytest
from texts import LABELS, TEXTS

import textkin as tk

EITHER = pytest.mark.parametrize("learner", [None, "knn(n_neighbors=3)"])


@EITHER
def test_near_copies_do_not_make_random_labels_look_learnable(learner):
    result = tk.train(Path(__file__).with_name("near-copies.csv"), learner=learner)
    accuracy = (result.table["label"] == result.table["prediction"]).mean()
    assert accuracy < 0.3
    assert f"accuracy: {accuracy:.1%}" in result.summary
    if learner is None:
        assert result.table["confidence"].mean() < 0.3


@EITHER
def test_too_few_groups_still_fit_but_have_no_score(learner, tmp_path):
    texts = [
        "Please refund the invoice that you charged twice",
        "The router drops its wifi every single hour",
    ]
    result = tk.train(
        pl.DataFrame({"text": texts * 10, "label": ["billing", "network"] * 10}), learner=learner
    )
    assert result.summary.startswith("No held-out score for 20 documents in 2 classes")
    assert result.table["prediction"].is_null().all()
    assert result.model.predict(["refund", "wifi"]).tolist() == ["billing", "network"]
    assert getattr(result.model, "validation_score_", None) is None
    result.to_html(tmp_path / "page.html")
    assert "has no held-out score" in (tmp_path / "page.html").read_text("utf-8")
    result.save(tmp_path / "model")
    assert tk.predict(tmp_path / "model", ["wifi"])["prediction"].to_list() == ["network"]


@EITHER
def test_an_empty_list_is_a_negative(learner):
    labels = [["urgent"] * (label == "network") for label in LABELS]
    result = tk.train(pl.DataFrame({"text": TEXTS, "labels": labels}), learner=learner)
    assert result.summary == "Held-out micro F1: 100.0% on 60 documents with 1 label."
    assert result.table["prediction"].to_list() == labels
    assert result.model.predict(["wifi router outage", "refund the invoice"]) == [["urgent"], []]


@EITHER
def test_unlabelled_rows_keep_their_place(learner, tmp_path):
    ids, labels = [f"t{row}" for row in range(60)], [None, " ", *LABELS[2:]]
    result = tk.train(pl.DataFrame({"id": ids, "text": TEXTS, "label": labels}), learner=learner)
    assert result.table.columns == ["id", "label", "prediction", "confidence"]
    assert result.table["prediction"].to_list() == [None, None, *LABELS[2:]]
    assert tk.predict(result.model, [TEXTS[7]], explain=True)["examples"][0].split(", ")[0] == "t7"
    result.to_html(tmp_path / "page.html")
    assert "2 of 60 rows have no label" in (tmp_path / "page.html").read_text("utf-8")


@EITHER
def test_ignored_words_do_not_count(learner):
    result = tk.train(
        pl.DataFrame({"text": TEXTS, "label": LABELS}), learner=learner, language="english", ignore="invoices"
    )
    assert result.model.is_blank(["invoice", "refund"]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (LABELS, {"measure": "smtp", "effort": "fast"}, "leave out learner= and measure="),
        (LABELS, {"learner": "rocchio", "class_weight": "balanced"}, "leave out class_weight="),
        (["urgent", None] * 30, {}, "A blank label means unlabelled"),
    ],
)
def test_refusals(labels, settings, message):
    with pytest.raises(tk.InputError, match=re.escape(message)):
        tk.train(pl.DataFrame({"text": TEXTS, "label": labels}), **settings)
