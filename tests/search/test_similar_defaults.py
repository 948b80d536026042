import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

import textkin as tk
from textkin.measures import embedding

TEXTS = tk.read(Path(__file__).parents[2] / "examples" / "tickets.csv").texts
QUERIES = ["parcel is late", "zebra quagga"]


def scores_of(table, n_rows):
    return table["score"].to_numpy().reshape(n_rows, -1)


def best(scores, k):
    return -np.sort(-scores, axis=1)[:, :k]


@pytest.mark.parametrize(
    ("asked", "measure"),
    [({}, "learned"), ({"query": QUERIES}, "learned-bm25"), ({"to": TEXTS[:50]}, "learned-bm25")],
)
def test_defaults(asked, measure):
    assert tk.similar(TEXTS, **asked).equals(tk.similar(TEXTS, **asked, measure=measure))


def test_past_the_size_rule_only_shared_words_count(monkeypatch, caplog):
    named = tk.similar(TEXTS, measure="learned")
    monkeypatch.setattr(sys.modules[tk.similar.__module__], "MOST_PAIRS", 100)
    with caplog.at_level("INFO", "textkin"):
        table = tk.similar(TEXTS, k=1)
    assert "only shared words count" in caplog.text
    words = tk.Vectorizer("sublinear", stop_words="auto", stem="auto")
    assert_allclose(table["score"], tk.nearest(TEXTS, k=1, vectorizer=words).scores[:, 0], atol=1e-6)
    assert tk.similar(TEXTS, measure="learned").equals(named)


def test_a_negative_score_is_no_match():
    assert tk.pairwise(TEXTS, measure="learned").min() < 0 < tk.similar(TEXTS, k=90)["score"].min()


class LetterModel:
    """A sentence model that counts letters."""

    fingerprint, folder = np.ones(1), Path("revision")

    def embed(self, texts, n_jobs=None):
        counts = np.array([[text.count(letter) for letter in "aeioustz"] for text in texts], np.float32)
        return counts / np.linalg.norm(counts, axis=1, keepdims=True).clip(min=1)


def test_embed_blends_a_model_in_even_for_unknown_words(monkeypatch):
    model = LetterModel()
    monkeypatch.setattr(embedding, "load_model", lambda *_, **__: model)
    vectors = model.embed(TEXTS)
    expected = 0.65 * tk.pairwise(QUERIES, TEXTS, "learned-bm25") + 0.35 * model.embed(QUERIES) @ vectors.T
    assert_allclose(
        scores_of(tk.similar(TEXTS, query=QUERIES, k=3, embed=True), 2), best(expected, 3), atol=2e-6
    )
    expected = 0.65 * tk.pairwise(TEXTS, measure="learned") + 0.35 * vectors @ vectors.T - 9 * np.eye(90)
    assert_allclose(scores_of(tk.similar(TEXTS, k=3, embed=True), 90), best(expected, 3), atol=2e-6)
    assert tk.similar(TEXTS, threshold=0.7, embed=True)["score"].count() == (expected >= 0.7).sum()


def test_embed_takes_no_other_measure():
    with pytest.raises(tk.InputError, match="not cosine"):
        tk.similar(TEXTS, measure="cosine", embed=True)


@pytest.mark.parametrize("as_given", [np.array, np.abs, lambda rows: pl.Series(rows.tolist())])
def test_a_matrix_is_compared_by_cosine(as_given):
    rows = np.random.default_rng(0).normal(size=(12, 5))
    given = as_given(rows)
    units = normalize(np.array(list(given)))
    cosines = units @ units.T
    assert_allclose(tk.similar(given, k=1)["score"], (cosines - 2 * np.eye(12)).max(axis=1), atol=1e-6)
    assert tk.similar(given, to=given, k=1)["other_id"].to_list() == [str(n) for n in range(1, 13)]


def test_an_unknown_number_scores_below_a_known_one_and_changes_no_order():
    orders = [f"{text} Order {48200 + row}." for row, text in enumerate(TEXTS)]
    known, unknown, bare = (tk.similar(orders, query=f"order {n}") for n in (48233, 99999, ""))
    assert known["other_id"][0] == "34"
    assert unknown["score"][0] < 0.1 < 0.3 < known["score"][0]
    assert unknown["other_id"].equals(bare["other_id"])


def test_explain_takes_the_ids_that_similar_gives_a_list():
    first, second, _, score = tk.similar(TEXTS, k=1).row(0)
    assert tk.explain(TEXTS, first, second, "learned").score == pytest.approx(score, abs=1e-6)


def test_a_lazy_frame_is_read_without_a_named_column():
    frame = pl.DataFrame({"id": range(90), "body": TEXTS})
    assert tk.explain(frame.lazy(), 0, 12).score == tk.explain(TEXTS, 0, 12).score


@pytest.mark.parametrize("size", [2, 4, 19])
def test_a_handful_of_documents_is_compared_by_shared_words(size):
    docs = [f"please {text}" for text in TEXTS[:size]]
    words = tk.Vectorizer("sublinear", stop_words="auto", stem="auto")
    assert_allclose(tk.pairwise(docs, measure="learned"), tk.pairwise(docs, vectorizer=words), atol=1e-6)


def test_an_empty_list_of_queries_is_no_search_within_the_data():
    with pytest.raises(tk.InputError, match="query= holds no text"):
        tk.similar(TEXTS, query=[])
