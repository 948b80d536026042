"""How often `compare`'s verdicts are wrong, and how often they find a real difference.

python benchmarks/verdicts.py [made-up] [random-labels] [samples] [--runs N]

made-up        Small learners stand in for the measures. Each sees its own noisy view of the classes, so all are
               equally good and any "worse" is wrong. In further runs, the last has a noisier view.
random-labels  `compare` itself on real texts with random labels, where any "worse" is wrong too.
samples        `compare` itself on samples of a corpus. A row's true score is its mean over the samples.
"""

import argparse
import logging
import warnings
from functools import partial

import numpy as np
import polars as pl
import scipy.sparse as sp
from common import DATA, print_header, print_row
from scipy.cluster import hierarchy, vq
from scipy.spatial.distance import cdist

import textkin as tk
from textkin.evaluate.targets import read_labels
from textkin.learn.learners import Learner
from textkin.measures import Cosine
from textkin.study.dataset import Dataset
from textkin.study.plan import StudyPlan
from textkin.study.ranking import Ranking
from textkin.study.trials import Options, Trial

N_GROUPS, PRIORS, WIDTH = 300, (0.5, 0.3, 0.2), 6


def nearest(view, data, searched, queries, k):
    distances = cdist(view[queries], view[searched])
    distances[data.groups[queries, None] == data.groups[searched]] = np.inf
    return searched[np.argsort(distances, axis=1)[:, :k]]


def one_neighbor(view, data, rows, rng):
    """The learner whose errors depend most on each other under cross-validation."""
    return data.targets.codes[nearest(view, data, *rows, 1)[:, 0]]


def ten_neighbors(view, data, rows, rng):
    return nearest(view, data, *rows, 10)


def kmeans(view, data, rows, rng):
    with warnings.catch_warnings(action="ignore"):
        return vq.kmeans2(view[rows[1]], len(PRIORS), minit="points", rng=rng)[1].astype(int)


def ward(view, data, rows, rng):
    """It has no random start."""
    return hierarchy.fcluster(hierarchy.ward(view[rows[1]]), len(PRIORS), "maxclust").astype(int)


def made_up(
    seed, task, learner, *, signal=2.0, noisier=1.0, split=False, labels="one", copies=False, n_rows=8
):
    rng = np.random.default_rng(seed)
    sizes = rng.zipf(2.2, N_GROUPS).clip(max=40) if copies else np.ones(N_GROUPS, int)
    groups, classes = np.repeat(np.arange(N_GROUPS), sizes), rng.choice(len(PRIORS), N_GROUPS, p=PRIORS)
    has = rng.random((N_GROUPS, len(PRIORS))) < PRIORS if labels == "many" else np.eye(len(PRIORS))[classes]

    def view(noise):
        return (signal * has @ np.eye(len(PRIORS), WIDTH) + rng.normal(0, noise, (N_GROUPS, WIDTH)))[groups]

    targets = labels and read_labels((has if labels == "many" else classes)[groups], len(groups))[1]
    is_test = groups >= N_GROUPS // 2 if split else None
    data = Dataset(sp.csr_array(view(1)), np.arange(len(groups)), targets, groups, is_test)
    rounds, trials = data.rounds(task, 5, seed), []
    for row in range(n_rows):
        own = view(noisier if row == n_rows - 1 else 1)
        predictions = [learner(own, data, rows, rng) for rows in rounds]
        trials.append(
            Trial(Learner(str(row), task, "", is_baseline=row == 0), Cosine(), False, predictions, [{}], [0])
        )
    return Ranking(StudyPlan(data, {task: rounds}, trials, Options(None, None, len(PRIORS), seed, 1)))


clustering = partial(made_up, task="cluster", n_rows=4)
CASES = {
    "classify": partial(made_up, task="classify", learner=one_neighbor),
    "classify, random labels": partial(made_up, task="classify", learner=one_neighbor, signal=0),
    "classify, two rows, random labels": partial(
        made_up, task="classify", learner=one_neighbor, signal=0, n_rows=2
    ),
    "classify, split": partial(made_up, task="classify", learner=one_neighbor, split=True),
    "classify, copies": partial(made_up, task="classify", learner=one_neighbor, copies=True),
    "multi-label": partial(made_up, task="classify", learner=one_neighbor, labels="many"),
    "multi-label, split": partial(made_up, task="classify", learner=one_neighbor, labels="many", split=True),
    "search": partial(made_up, task="search", learner=ten_neighbors),
    "search, random labels": partial(made_up, task="search", learner=ten_neighbors, signal=0),
    "search, split, copies": partial(made_up, task="search", learner=ten_neighbors, split=True, copies=True),
    "search, multi-label": partial(made_up, task="search", learner=ten_neighbors, labels="many"),
    "cluster, k-means": partial(clustering, learner=kmeans),
    "cluster, Ward, copies": partial(clustering, learner=ward, copies=True),
    "cluster, Ward, split": partial(clustering, learner=ward, split=True),
    "cluster, Ward, split, random labels": partial(clustering, learner=ward, split=True, signal=0),
    "cluster, no labels": partial(clustering, learner=kmeans, labels=None),
}


def error_rates(studies, task, truth="mean"):
    """The share of runs with a wrong "worse" in either column or a wrong sentence; then of intervals that miss.

    `truth` is "mean" where all rows are equally good, "by row" where they are not, or their common score.
    """
    runs = [study.table.filter(task=task).with_columns(run=run) for run, study in enumerate(studies)]
    rows = pl.concat(runs, how="diagonal_relaxed").with_columns(score=runs[0]["ranked_by"][0])
    mean = pl.col("score").mean().clip(0)  # AMI can dip below its true value of 0
    rows = rows.with_columns(
        truth={"mean": mean, "by row": mean.over("learner", "measure")}.get(truth, truth)
    )

    def is_wrong(column):
        best = pl.col("truth").filter(pl.col(column) == "best").max()
        return ((pl.col(column) == "worse") & (pl.col("truth") >= best)).any()

    misses = (pl.col("truth") < pl.col("low")) | (pl.col("truth") > pl.col("high"))
    by_run = rows.group_by("run", maintain_order=True).agg(
        overall=is_wrong("verdict"),
        measures=is_wrong("measure_verdict"),
        any=misses.mean(),
        best=misses.first(),
    )
    # A sentence claims a difference only where the table does, and then over every rival.
    claims = np.array([study.verdict(task).count("clear margin") > 0 for study in studies])
    sentences = claims & (by_run["overall"] | by_run["measures"]).to_numpy()
    return (
        by_run["overall"].mean(),
        by_run["measures"].mean(),
        sentences.mean(),
        *by_run["any", "best"].mean().row(0),
    )


def power(case, runs):
    """The mean gap to a learner with twice the noise, and how often that learner is found worse."""
    tables = [case(seed, noisier=2).table for seed in range(runs)]
    table, last = pl.concat(tables), pl.col("learner") == str(tables[0].height - 1)
    gap = table.filter(~last)[table["ranked_by"][0]].mean() - table.filter(last)[table["ranked_by"][0]].mean()
    return gap, (table.filter(last)["verdict"] == "worse").mean()


def print_rates(title, studies, task, truth, *more):
    print_row(title, len(studies), *(f"{rate:.1%}" for rate in error_rates(studies, task, truth)), *more)


COLUMNS = (
    "Case",
    "Runs",
    "Wrong `verdict`",
    "`measure_verdict`",
    "Sentence",
    "Intervals that miss",
    "The best row's",
)


def print_made_up(runs):
    print_header(*COLUMNS, "A real gap of", "is found")
    for title, case in CASES.items():
        task = case.keywords["task"]
        count = runs // 4 if task == "cluster" else runs
        found = ("", "") if "random" in title else "{:.2f} {:.0%}".format(*power(case, count // 5)).split()
        print_rates(title, [case(seed) for seed in range(count)], task, "mean", *found)


def real_runs(name, runs, is_random, **settings):
    corpus, studies = tk.read(DATA / f"{name}.parquet"), []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(corpus), 300, replace=False)
        labels = rng.integers(4, size=len(rows)) if is_random else [corpus.labels[row] for row in rows]
        studies.append(tk.compare([corpus.texts[row] for row in rows], labels, random_state=seed, **settings))
    return studies


def print_real(name, runs, is_random, splits):
    for split in splits:
        chosen = {"measures": ["cosine", "smtp", "euclidean", "dice"], "split": split}
        learners = ["auto", "knn", "svm", "kmeans", "agglomerative"]
        both = real_runs(name, runs, is_random, learners=learners, **chosen)
        search = real_runs(name, runs, is_random, task="search", **chosen)
        for task, studies in {"classify": both, "cluster": both, "search": search}.items():
            truth = (0.0 if task == "cluster" else 0.25) if is_random else "by row"
            print_rates(f"{name}, {task}{', split' if split else ''}", studies, task, truth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=["made-up", "random-labels", "samples"])
    parser.add_argument("--runs", type=int, default=400, help="Slower cases get a part of them.")
    arguments, halves = parser.parse_args(), ["train", "test"] * 150
    logging.disable(logging.WARNING)
    for part in arguments.parts or ["made-up", "random-labels", "samples"]:
        if part == "made-up":
            print_made_up(arguments.runs)
            continue
        print_header(*COLUMNS)
        if part == "random-labels":
            print_real("r8", arguments.runs // 20, True, [None, halves])
        else:
            print_real("r8", arguments.runs // 10, False, [None, halves])
