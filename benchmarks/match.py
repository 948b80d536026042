"""Quality, reliability and speed of `match`.

    python benchmarks/match.py [quality] [speed] [million]

`speed` needs string_grouper, which needs an older pandas: PEER_PYTHON names a Python that has it.
Run `million` alone, since it reports the process's peak memory.
"""

import json
import os
import resource
import subprocess
import sys
import time

import numpy as np
import polars as pl
from common import DATA, THREADS, fastest, print_header, print_row

import textkin as tk
from textkin.search.match.confidence import accepted

SETS = ("abt-buy", "amazon-google", "dblp-acm", "names-a")
PEER = f"""
import json, sys, time
import pandas as pd
from string_grouper import match_most_similar
reference, asked = map(pd.Series, json.load(sys.stdin))
started, used = time.perf_counter(), time.process_time()
match_most_similar(reference, asked, number_of_processes={THREADS})
print(time.perf_counter() - started, time.process_time() - used)
"""


def tables(name):
    return [pl.read_parquet(DATA / "match" / name / f"{part}.parquet") for part in ("data", "to", "truth")]


def quality():
    """Calibration error is the mean gap between confidence and accuracy, over ten bins of equal size."""
    asked = (0.9, 0.95, 0.99)
    header = "Data", "Matches removed", "F1", "Best guess right", "Calibration error"
    print_header(*header, *(f"Precision (recall), asked for {share}" for share in asked))
    for name in SETS:
        for removed in (0, 0.5, 0.9):
            data, to, truth = tables(name)
            gone = truth["other_id"].unique().sort()
            gone = gone.filter(np.random.default_rng(0).random(len(gone)) < removed).implode()
            to, truth = to.filter(~pl.col("id").is_in(gone)), truth.filter(~pl.col("other_id").is_in(gone))
            options = {"within": "kind"} if name == "names-a" else {"one_to_one": True}
            found = tk.match(data, to, jobs=THREADS, **options)
            answers = found["id"].replace_strict(truth["id"], truth["other_id"], default=None)
            right, confidence = (found["best_guess"] == answers).fill_null(False), found["confidence"]
            kinds = pl.DataFrame({"kind": data.get_column("kind", default=None), "right": right})
            accuracy = kinds.filter(answers.is_not_null()).group_by("kind").mean()["right"].mean()
            right, confidence = right.to_numpy(), confidence.to_numpy()
            matched = found["other_id"].is_not_null().to_numpy()
            f1 = 2 * right[matched].sum() / (matched.sum() + len(truth))
            bins = np.array_split(confidence.argsort(), 10)
            error = sum(abs((confidence[rows] - right[rows]).sum()) for rows in bins) / len(right)
            given = [right[accepted(confidence, share)] for share in asked]
            delivered = [f"{x.mean():.3f} ({x.sum() / len(truth):.2f})" if len(x) else "none" for x in given]
            print_row(name, f"{removed:.0%}", *(f"{x:.3f}" for x in (f1, accuracy, error)), *delivered)


def generated(n_asked, n_reference):
    """Names made of names-a's words at their own frequencies; half of those asked are among them, with a typo."""
    words, rng = tables("names-a")[1]["name"].str.split(" ").explode(), np.random.default_rng(0)
    size = n_reference + n_asked // 2
    parts = [words.gather(rng.integers(len(words), size=size)) for _ in range(4)]
    names = (parts[0] + " " + parts[1] + " " + parts[2] + " " + parts[3]).to_list()
    sources = np.r_[rng.choice(n_reference, n_asked - n_asked // 2, replace=False), n_reference:size]
    places = [int(share * len(names[row])) for row, share in zip(sources, rng.random(n_asked), strict=True)]
    asked = [names[row][:at] + names[row][at + 1 :] for row, at in zip(sources, places, strict=True)]
    return pl.Series("name", asked), pl.Series("name", names[:n_reference]), sources


def speed():
    """Both find each name's best match. string_grouper keeps its default threshold, 0.8."""
    print_header("Names", "textkin, s", "string_grouper, s", "Ratio", "Ratio of CPU time")
    data, to, _ = tables("names-a")
    for label, (asked, reference) in {
        "names-a": (data["name"], to["name"]),
        "generated": generated(20_000, 200_000)[:2],
    }.items():
        ours = fastest(lambda: tk.match(asked, reference, jobs=THREADS))  # noqa: B023
        started = time.process_time()
        tk.match(asked, reference, jobs=THREADS)
        our_cpu = time.process_time() - started
        names = json.dumps([reference.to_list(), asked.to_list()])
        command = [os.environ.get("PEER_PYTHON", sys.executable), "-c", PEER]
        peer = subprocess.run(command, input=names, stdout=subprocess.PIPE, text=True, check=True)
        theirs, their_cpu = map(float, peer.stdout.split())
        label += f", {len(asked):,} in {len(reference):,}"
        print_row(label, ours, theirs, theirs / ours, their_cpu / our_cpu)


def million():
    asked, reference, sources = generated(100_000, 1_000_000)
    started, used = time.perf_counter(), time.process_time()
    found = tk.match(asked, reference, jobs=THREADS)
    seconds = time.perf_counter() - started, time.process_time() - used
    right = (found["other_id"].cast(int) - 1 == pl.Series(sources)).sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print_header("Seconds", "CPU seconds", "Peak memory, GB", "Precision", "Recall")
    print_row(*seconds, peak, right / found["other_id"].count(), right / 50_000)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("quality", "speed"):
        {"quality": quality, "speed": speed, "million": million}[part]()
