import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import textkin as tk
from textkin.evaluate.folds import assign_folds
from textkin.evaluate.significance import Estimate, Ratio, agreement_effects, intervals, verdicts
from textkin.search.copies import copy_groups

CLASSES, CLUSTERS = [0, 0, 0, 0, 0, 1, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 2, 2, 2, 2]


def test_clustering_example():
    expected = {"purity": 0.7, "matched_accuracy": 0.6, "entropy": 0.426186, "f_measure": 0.679762}
    expected |= {"nmi_geometric": 0.530229, "nmi": 0.530022}
    assert tk.clustering_scores(CLASSES, CLUSTERS) == pytest.approx(expected, abs=1e-5)


def test_degenerate_partitions():
    assert tk.clustering_scores([0, 0], [1, 1])["nmi"] == 1
    assert tk.clustering_scores([0, 0], [0, 1])["entropy"] == 0
    assert tk.clustering_scores([0, 1], [-1, -1])["nmi"] == 0


def test_f1_example():
    scores = tk.classification_scores(CLASSES, CLUSTERS)
    assert [scores[name] for name in ("micro_f1", "macro_f1", "bep")] == pytest.approx(
        [0.6, 0.583333, 0.6], abs=1e-5
    )


@pytest.mark.parametrize(
    ("tp_fn_tn_fp", "expected"),
    [
        ((36, 7, 43, 14), (0.837209, 0.754386, 0.795798, 0.79)),
        ((9, 39, 52, 14), (0.1875, 0.787879, 0.487689, 0.535088)),
        ((43, 7, 43, 7), (0.86, 0.86, 0.86, 0.86)),
    ],
)
def test_maher_and_joshi_table_two(tp_fn_tn_fp, expected):
    truth, predicted = np.repeat([1, 1, 0, 0], tp_fn_tn_fp), np.repeat([1, 0, 0, 1], tp_fn_tn_fp)
    scores = tk.classification_scores(truth, predicted, positive=1)
    names = "sensitivity", "specificity", "efficiency", "accuracy"
    assert [scores[name] for name in names] == pytest.approx(expected, abs=1e-5)


def test_bep_is_the_mean_of_micro_precision_and_recall():
    assert tk.classification_scores([[1, 1], [1, 1]], [[1, 0], [0, 0]])["bep"] == (1 + 1 / 4) / 2


def ratio(right, groups=None):
    return Ratio.of(
        np.ones(len(right)), np.array(right), np.arange(len(right)) if groups is None else groups
    ).estimate()


def test_accuracy_gets_wilsons_interval_and_mcnemars_test():
    a, b = ratio(np.repeat([1, 1, 0, 0], [50, 20, 8, 22])), ratio(np.repeat([1, 0, 1, 0], [50, 20, 8, 22]))
    assert a.interval() == pytest.approx(tuple(stats.binomtest(70, 100).proportion_ci(method="wilson")))
    assert a.p_value(b) == pytest.approx(stats.chi2.sf((20 - 8) ** 2 / 28, 1))
    assert a.p_value(a) == 1


def test_copies_add_no_evidence():
    a, b = np.repeat([1, 1, 0], [10, 4, 6]), np.repeat([1, 0, 0], [10, 4, 6])
    many = [ratio(np.repeat(right, 50), np.repeat(np.arange(20), 50)) for right in (a, b)]
    assert many[0].interval() == pytest.approx(ratio(a).interval())
    assert many[0].p_value(many[1]) == pytest.approx(ratio(a).p_value(ratio(b)))


def test_equally_good_multilabel_predictors_rarely_differ():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        truth = rng.random((150, 5)) < 0.3
        a, b = (
            Ratio.of(truth, truth ^ (rng.random(truth.shape) < 0.2), np.arange(150)).estimate()
            for _ in range(2)
        )
        p_values.append(a.p_value(b))
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.08


def test_rounds_alone_get_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 8))
    first, second = (
        Estimate(one.mean(), np.zeros(10**6), np.full(10**6, 1e-6), rounds=one) for one in (a, b)
    )
    assert first.p_value(second) == pytest.approx(stats.ttest_rel(a, b).pvalue, abs=1e-4)
    assert first.interval() == pytest.approx(tuple(stats.ttest_1samp(a, 0).confidence_interval()), abs=1e-4)


def test_a_documents_effect_on_nmi_is_what_leaving_it_out_changes():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=2000)
    clusters = np.where(rng.random(2000) < 0.6, classes, rng.integers(4, size=2000))
    nmi = metrics.normalized_mutual_info_score
    changes = [
        nmi(classes, clusters) - nmi(np.delete(classes, row), np.delete(clusters, row)) for row in range(20)
    ]
    assert agreement_effects(classes, clusters, nmi(classes, clusters))[:20] == pytest.approx(
        changes, abs=1e-5
    )


def test_the_level_is_shared_among_all_pairs_not_yet_told_apart():
    best, close, far = (ratio(np.arange(100) >= misses) for misses in (0, 5, 30))
    assert 0.05 / 3 < best.p_value(close) < 0.05
    assert verdicts([best, close, close]) == ["best", "tied", "tied"]
    assert verdicts([best, close, far]) == ["best", "worse", "worse"]
    assert intervals([best, close], ["best", "tied"])[0] == best.interval(0.025)


def test_copies_ignore_case_and_spacing():
    groups = copy_groups(["Hi there", "", "hi  THERE\n", "other", " "])
    assert groups[0] == groups[2] and len(set(groups)) == 4


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_groups_whole_and_classes_even(seed):
    groups = np.random.default_rng(seed).integers(200, size=300)
    folds = assign_folds(groups, groups % 3, 5, seed)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    for stratum in range(3):
        assert np.ptp(np.bincount(folds[groups % 3 == stratum])) <= 1


def test_folds_stay_even_round_large_groups():
    groups = np.repeat(np.arange(304), [100, 90, 60, 50, *[1] * 300])
    assert np.bincount(assign_folds(groups, None, 5, 0)).tolist() == [120] * 5
    assert sorted(assign_folds(np.arange(3), np.arange(3), 5, 0)) == [0, 1, 2]


def test_lists_of_labels_score_as_their_matrix():
    lists = [["a", "b"], ["b"], []], [["b", "a"], ["c"], ["a"]]
    matrices = [[1, 1, 0], [0, 1, 0], [0, 0, 0]], [[1, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert tk.classification_scores(*lists) == tk.classification_scores(*matrices)
    assert tk.classification_scores(*lists)["micro_f1"] == pytest.approx(4 / 7)
    assert tk.classification_scores(*lists, positive="b")["sensitivity"] == 0.5


@pytest.mark.parametrize(
    "form", [list, np.array, pd.Series, pl.Series, lambda labels: np.array(labels, object)]
)
@pytest.mark.parametrize("names", [range(-1, 6), "gfedcba"])
def test_scores_are_scikit_learns(form, names):
    rng = np.random.default_rng(0)
    truth, found = ([names[i] for i in rng.integers(low, low + 6, 80)] for low in (0, 1))
    scores = tk.classification_scores(form(truth), found) | tk.clustering_scores(form(truth), found)
    expected = {
        "accuracy": metrics.accuracy_score(truth, found),
        "macro_f1": metrics.f1_score(truth, found, average="macro"),
        "micro_f1": metrics.f1_score(truth, found, average="micro"),
        "sensitivity": metrics.recall_score(truth, found, average="macro", zero_division=0),
        "nmi": metrics.normalized_mutual_info_score(truth, found),
        "nmi_geometric": metrics.normalized_mutual_info_score(truth, found, average_method="geometric"),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_text_is_not_scored_against_numbers_nor_a_missing_label_at_all():
    with pytest.raises(ValueError, match="Mix of label"):
        tk.classification_scores(["1", "2"], [1, 2])
    for missing in (None, np.nan, pd.NA):
        with pytest.raises(tk.InputError, match="row 1 is missing"):
            tk.clustering_scores(["a", missing], [0, 1])
