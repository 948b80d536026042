import numpy as np
import pytest
from oracles import FORMULAS, WORKED, literal, random_counts

import textkin as tk


def broken(docs, measure, **settings):
    return {axiom.name: axiom for axiom in tk.check_metric(docs, measure, **settings) if not axiom.holds}


@pytest.mark.parametrize("name", FORMULAS)
def test_the_catalogue_says_which_measures_are_metrics(name):
    if tk.measures.catalogue()[name].metric == "yes":
        assert not broken(random_counts(0, 120, 6, 0.4), name)
    else:
        assert broken(random_counts(0, 120, 6, 0.4), name)


@pytest.mark.parametrize("name", ["jaccard", "tanimoto"])
def test_metrics_on_sets(name):
    assert not broken(random_counts(1) > 0, name)


@pytest.mark.parametrize("max_docs", [40, 500])
def test_a_counterexample_is_real(max_docs):
    counts = random_counts(2, 100, 5, 0.4)
    x, y, z = broken(counts, "cosine", max_docs=max_docs)["triangle inequality"].rows
    d = 1 - literal("cosine", counts, counts)
    assert d[x, z] > d[x, y] + d[y, z]


def test_each_axiom_can_fail():
    assert broken([[1], [2], [4]], "tanimoto")["triangle inequality"].rows == (0, 1, 2)
    assert "differ" in broken([[1, 1], [2, 2]], "cosine")["identity"].counterexample
    assert {"non-negativity", "symmetry"} <= set(broken(WORKED, "bm25"))


@pytest.mark.parametrize("docs", [[""], ["one"], ["same text"] * 3, np.zeros((2, 2))], ids=str)
def test_nothing_to_refute(docs):
    assert not broken(docs, "cosine")
