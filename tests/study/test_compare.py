import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracles import random_counts
from polars.testing import assert_frame_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from texts import LABELS, TEXTS, make_corpus

import textkin as tk
from textkin.learn.learners import LEARNERS
from textkin.measures.learned import Learned

QUICK = {"measures": ["cosine", "smtp"], "learners": "knn"}


@pytest.fixture(scope="module")
def study():
    return tk.compare(TEXTS, LABELS, folds=2)


def test_by_default_it_runs_both_tasks_and_the_baselines(study):
    rows = set(study.table.select("task", "learner", "measure").iter_rows())
    assert {
        ("classify", "svm", "none"),
        ("classify", "naive-bayes", "none"),
        ("classify", "knn", "bm25"),
    } < rows
    assert {("cluster", "kmeans", "smtp"), ("classify", "auto", "none"), ("cluster", "auto", "none")} < rows
    assert len(rows) == 31 and "search" not in study.table["task"]
    assert "huang-kl" not in study.table["measure"]


def test_each_task_has_one_best_row_and_each_row_an_interval(study):
    for part in study.table.partition_by("task"):
        scores = part[part["ranked_by"][0]]
        assert part["verdict"][0] == "best" and set(part["verdict"][1:]) <= {"tied", "worse"}
        assert scores.round(9).is_sorted(descending=True)
        assert (part["low"] <= scores + 1e-12).all() and (scores <= part["high"] + 1e-12).all()


def test_the_winner_is_ready_to_use(study):
    assert study.best["task"] == "classify"
    assert study.fit_best().predict(["toner jam"]) == ["printing"]
    assert tk.clustering_scores(LABELS, study.fit_best("cluster").labels_)["nmi"] > 0.9
    assert isinstance(study.best_measure("cluster"), tk.measures.Measure)


def test_a_useless_measure_is_worse_and_an_equivalent_one_tied():
    table = tk.compare(TEXTS, LABELS, measures=["dice", "tanimoto", "huang-kl"], learners="knn").table
    assert table["verdict"].to_list() == ["best", "tied", "worse"]


def test_results_repeat_for_any_thread_count():
    tables = [tk.compare(TEXTS, LABELS, measures="smtp", n_jobs=n).table.drop("seconds") for n in (1, 2)]
    assert_frame_equal(*tables, check_exact=True)


def noise(n_docs, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(f"w{word}" for word in rng.integers(80, size=12)) for _ in range(n_docs)], rng.integers(
        2, size=n_docs
    )


def test_copies_do_not_leak_across_folds():
    texts, labels = noise(150)
    study = tk.compare([*texts, *map(str.upper, texts), *texts], np.tile(labels, 3), **QUICK)
    assert study.best["accuracy"] < 0.65


def test_copies_do_not_leak_across_a_given_split(caplog):
    texts, labels = noise(200)
    split = ["train"] * 200 + ["test"] * 100
    assert (
        tk.compare(texts + texts[:100], [*labels, *labels[:100]], split=split, **QUICK).best["accuracy"] < 0.7
    )
    assert "Left out 100 training rows" in caplog.text


def test_test_labels_change_no_setting_or_prediction():
    texts, labels = noise(120)
    split = np.where(np.arange(120) < 80, "Train", " TEST")
    studies = [
        tk.compare(
            texts,
            these,
            split=split,
            task="classify",
            measures=["smtp", "learned"],
            learners=["auto", "knn", "rocchio"],
        )
        for these in (labels, np.where(split == "Train", labels, 1 - labels))
    ]
    for one, other in zip(studies[0].trials, studies[1].trials, strict=True):
        assert one.settings == other.settings
        np.testing.assert_array_equal(one.predictions, other.predictions)


@pytest.mark.parametrize("name", ["cosine", "smtp", "bm25", "manhattan", "learned"])
def test_a_row_is_what_the_estimator_scores_on_its_own(name):
    texts, labels = noise(150)
    study = tk.compare(texts, labels, split=["train"] * 100 + ["test"] * 50, measures=name, learners="knn")
    model = tk.KNNClassifier(study.results["classify"][0].settings["n_neighbors"], study.best_measure())
    assert study.best["accuracy"] == model.fit(texts[:100], labels[:100]).score(texts[100:], labels[100:])


@pytest.mark.parametrize("measure", [tk.measures.SMTP(0.3), "smtp(penalty=0.3)"])
def test_a_measure_given_with_settings_is_not_tuned(measure):
    table = tk.compare(TEXTS, LABELS, measures=measure, learners="knn").table
    assert table["measure"][0] == "smtp(penalty=0.3)" and "penalty" not in table["tuned"][0]


def test_multilabel_data_is_ranked_by_micro_f1():
    labels = [
        [label, "urgent"] if "urgent" in text else [label] for text, label in zip(TEXTS, LABELS, strict=True)
    ]
    table = tk.compare(TEXTS, labels, measures="cosine").table
    assert set(table["learner"]) == {"auto", "knn", "mlknn", "svm", "naive-bayes"} and set(
        table["ranked_by"]
    ) == {"micro_f1"}
    assert table["micro_f1"].min() > 0.8


def test_signed_features_get_the_measures_that_take_them():
    rows, labels = load_digits(return_X_y=True)
    table = tk.compare(rows[:300] - 8, labels[:300], task="classify").table
    assert set(table["measure"]) == {"cosine", "euclidean", "manhattan", "pearson", "none"}
    with pytest.raises(tk.InputError, match="which smtp cannot take"):
        tk.compare(rows - 8, labels, measures="smtp")


def test_missing_labels_and_lone_classes_are_reported(caplog):
    labels = pd.Series([np.nan, " ", "lone", *LABELS[3:]])
    with caplog.at_level(logging.WARNING):
        study = tk.compare([*TEXTS[:-1], np.nan], labels, **QUICK)
    assert "Left out 2 of 60 rows" in caplog.text and "held out: 'lone'" in caplog.text
    assert len(study.classified_rows) == 58


@pytest.mark.parametrize("n_docs", [4, 9])
def test_tiny_corpora(n_docs):
    table = tk.compare(*make_corpus(n_docs), measures="smtp", learners="all", folds=2).table
    assert table["low"].is_finite().all() and set(table["task"]) == {"classify", "cluster"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["a"] * 60}, "only one class, 'a'"),
        ({"labels": [["a"]] * 60}, "the same labels"),
        ({"labels": None, "task": "search"}, "needs labels"),
        ({"task": "search", "learners": "knn"}, "name no learner"),
        ({"docs": TEXTS[:6] * 10, "labels": list("abcdef") * 10}, "nothing can be held out"),
        ({"docs": TEXTS[:3] * 20}, "got 3, since near copies count once"),
        ({"split": "part"}, "names a column"),
        ({"labels": range(60)}, "every document has a different label"),
        ({"labels": LABELS[1:]}, "60 documents but 59 labels"),
        ({"labels": None, "task": "classify"}, "needs labels"),
        ({"docs": ["same"] * 60}, "at least 4 distinct"),
        ({"docs": [""] * 60}, "at least 4 distinct"),
        ({"docs": np.where(np.eye(60, 30), np.nan, random_counts(0, 60))}, "row 0, column 0 holds nan"),
        ({"split": ["train"] * 60}, "no test rows"),
        ({"split": [0, 1] * 30}, "must say train or test"),
        ({"learners": "kmeans", "task": "classify"}, "not a learner that can classify"),
        ({"learners": "kmeans", "measures": "bm25"}, "bm25 has none"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(tk.InputError, match=message):
        tk.compare(**({"docs": TEXTS, "labels": LABELS} | arguments))


def test_webkb_scores_as_published(shared_data):
    corpus = tk.read(shared_data / "webkb.parquet")
    table = tk.compare(corpus, split="split", measures=["smtp", "cosine", "euclidean"], learners="knn").table
    assert dict(table.select("measure", "accuracy").iter_rows()) == pytest.approx(
        {"smtp": 0.85, "cosine": 0.76, "euclidean": 0.65}, abs=0.04
    )


def test_without_labels_a_proxy_ranks_the_measures(caplog):
    study = tk.compare(TEXTS, measures=["cosine", "huang-kl"], learners="kmeans")
    assert "only a proxy" in caplog.text and study.n_clusters == 3
    assert study.table.select("measure", "ranked_by", "verdict").rows() == [
        ("cosine", "proxy_agreement", "best"),
        ("huang-kl", "proxy_agreement", "worse"),
    ]


def test_every_learner_runs_under_a_measure_that_is_no_sum_over_terms():
    table = tk.compare(TEXTS, LABELS, measures="phrase", learners="all", folds=2).table
    assert set(table["learner"]) == {"auto", *LEARNERS}


def test_a_learner_that_ignores_the_named_measure_says_so(caplog):
    tk.compare(TEXTS, LABELS, measures="smtp", learners="mvsc")
    assert "mvsc runs only under cosine" in caplog.text


def test_a_vectorizer_with_negative_values_skips_what_cannot_take_them(caplog):
    reduced = make_pipeline(tk.Vectorizer(), TruncatedSVD(5, random_state=0))
    table = tk.compare(TEXTS, LABELS, task="classify", measures=["cosine", "smtp"], vectorizer=reduced).table
    assert (
        sorted(table["measure"]) == ["cosine", "none", "none", "none"]
        and "Skipped knn under smtp" in caplog.text
    )


def test_many_small_clusters_do_not_win_by_chance():
    texts, labels = noise(200)
    table = tk.compare(texts, labels, measures="cosine", learners=["kmeans", "jarvis-patrick", "shc"]).table
    assert set(table["ranked_by"]) == {"ami"} and table["ami"].max() < 0.03 < table["nmi"].max()


def test_a_vectorizer_leaves_the_baselines_alone():
    texts, labels = noise(80)
    tables = [
        tk.compare(texts, labels, learners="naive-bayes", vectorizer=vectorizer).table.drop("seconds")
        for vectorizer in (None, tk.Vectorizer(max_features=3))
    ]
    assert_frame_equal(*tables)


def test_rows_with_an_empty_list_are_negatives():
    labels = [["urgent"] if label == "printing" else [] for label in LABELS]
    study = tk.compare(TEXTS, labels, measures="cosine", folds=2)
    assert len(study.classified_rows) == 60 and study.table["specificity"].median() > 0.9
    assert study.model.predict(["toner jam", TEXTS[labels.index([])]]) == [["urgent"], []]


def test_near_copies_stay_on_one_side_of_every_round():
    texts, labels = noise(60)
    texts += [f"Hi team, {text}" for text in texts]
    settings = {"measures": "cosine", "learners": ["knn", "kmeans"]}
    for split in (None, ["train"] * 100 + ["test"] * 20):
        plan = tk.compare(texts, np.tile(labels, 2), split=split, **settings).plan
        for fitted, scored in [*plan.rounds["classify"], *plan.rounds["cluster"]]:
            assert set(fitted % 60).isdisjoint(scored % 60)


def test_a_split_does_not_make_a_deterministic_clusterer_certain():
    texts, labels = noise(120)
    table = tk.compare(
        texts, labels, split=["train", "test"] * 60, measures=["cosine", "jaccard"], learners="hac"
    ).table
    assert table["verdict"].to_list() == ["best", "tied"] and (table["high"] - table["low"] > 0.05).all()


def test_a_score_at_chance_is_called_that():
    assert "not clearly above chance" in tk.compare(*noise(150), **QUICK).summary()[0]
    assert "chance" not in tk.compare(TEXTS, LABELS, **QUICK).summary()[0]


def test_learned_is_fitted_once_to_score_and_once_to_tune(monkeypatch):
    fits, fit = [], Learned.fit
    monkeypatch.setattr(
        Learned, "fit", lambda self, rows, labels, jobs: fits.append(labels) or fit(self, rows, labels, jobs)
    )
    texts, labels = noise(90)
    split = ["train"] * 60 + ["test"] * 30
    tk.compare(
        texts, labels, split=split, measures=["learned", "cosine"], learners=["knn", "rocchio", "mlknn"]
    )
    assert sorted(map(len, fits)) == [40, 60]


@pytest.mark.parametrize("split", [None, ["train", "test"] * 40])
def test_search_scores_the_share_of_neighbours_with_the_same_label(split):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=80)
    rows = rng.normal(size=(80, 6)) + 2 * np.eye(3, 6)[labels]
    scores = cosine_similarity(rows) - 9 * np.eye(80)
    searched, queries = (slice(0, None, 2), slice(1, None, 2)) if split else (slice(None),) * 2
    neighbors = np.argsort(-scores[queries, searched])[:, :10]
    study = tk.compare(rows, labels, task="search", measures="cosine", split=split)
    assert study.best["precision_at_10"] == pytest.approx(
        (labels[searched][neighbors] == labels[queries, None]).mean()
    )


def test_near_copies_are_no_neighbours():
    texts, labels = noise(100)
    copies = [f"{greeting} {text}" for greeting in ("", "Hi,", "Hello,", "Fwd:", "Thanks!") for text in texts]
    scores = [
        tk.compare(docs, np.resize(labels, len(docs)), task="search", measures="cosine").best[
            "precision_at_10"
        ]
        for docs in (texts, copies)
    ]
    assert scores[1] == pytest.approx(scores[0]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    "settings", [QUICK, {"learners": "kmeans", "measures": "smtp"}, {"task": "search", "measures": "dice"}]
)
@pytest.mark.parametrize("form", ["path", "frame", "lists"])
def test_the_summary_ends_with_a_call_that_works(tmp_path, form, settings):
    data = pl.DataFrame({"Body": TEXTS, "Queue": LABELS})
    data.write_csv(path := tmp_path / "it's.csv")
    if form == "lists":
        study = tk.compare(TEXTS, LABELS, **settings)
    else:
        study = tk.compare(Path(path) if form == "path" else data, text="Body", label="Queue", **settings)
    result = eval(
        study.summary()[-1].removeprefix("Next: "), {"tk": tk, "data": data, "study": study, "docs": TEXTS}
    )
    if "learners" in settings:
        model = getattr(result, "model", result)
        assert type(model) is type(study.model) and model.space_.measure == study.best_measure()
    else:
        assert len(result.indices if form == "lists" else result["id"].unique()) == 60


def test_ignored_words_reach_every_learner():
    texts, labels = noise(60)
    texts = [
        f"{text} {['apple', 'pear'][label]} {['apple', 'pear'][label]}"
        for text, label in zip(texts, labels, strict=True)
    ]
    settings = {"task": "classify", "measures": ["cosine", "learned"], "folds": 2}
    assert tk.compare(texts, labels, **settings).best["accuracy"] > 0.95
    assert tk.compare(texts, labels, ignore=["apple", "pear"], **settings).best["accuracy"] < 0.75


@pytest.mark.parametrize(
    "settings", [{"labels": LABELS, "task": "search"}, {"learners": "kmeans", "n_clusters": 3}]
)
def test_the_page_shows_each_rows_verdict_and_the_next_call(tmp_path, settings):
    study = tk.compare(TEXTS, measures=["cosine", "huang-kl"], **settings)
    study.to_html(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert re.findall(r'class="badge">(\w+)', page) == study.table["verdict"].to_list()
    assert study.summary()[-1].removeprefix("Next: ") in page
