"""A few runs of the simulation in benchmarks/verdicts.py."""

import runpy
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def simulation():
    folder = Path(__file__).parents[2] / "benchmarks"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", [str(folder), *sys.path])
        return runpy.run_path(str(folder / "verdicts.py"))


@pytest.mark.parametrize(
    ("title", "runs"),
    [
        ("classify, random labels", 40),
        ("multi-label, split", 20),
        ("search, random labels", 40),
        ("cluster, Ward, split, random labels", 10),
    ],
)
def test_equally_good_learners_are_seldom_told_apart(simulation, title, runs):
    case = simulation["CASES"][title]
    *wrong, missed, _ = simulation["error_rates"]([case(seed) for seed in range(runs)], case.keywords["task"])
    assert max(wrong) <= 0.05 and missed <= 0.07


@pytest.mark.parametrize("title", ["classify", "search", "cluster, k-means"])
def test_a_worse_learner_is_found(simulation, title):
    assert simulation["power"](simulation["CASES"][title], 5)[1] >= 0.6
