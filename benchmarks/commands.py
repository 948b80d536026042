"""Time whole commands beside the best short script of pandas, scikit-learn and sparse_dot_topn (peers.py).

    python benchmarks/commands.py [--jobs similar train] [--texts titles] [--sizes 200 20000] [--repeats 3]

Each side reads the same CSV file, a seeded sample of the corpus, and writes a file, on two threads. The figure
is the best of the repeats. A run that compiles does not count, and a slow side is not repeated.
`similar --to` has a query for every 20 documents. Jobs that use labels get a class for every 500 documents,
from 5 up. `predict` gives each model the rows that it was trained on; the accuracy is on up to 5,000 others.
"""

import argparse
import compileall
import os
import shlex
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import polars as pl
from common import DATA, THREADS, print_header, print_row
from peers import N_CLUSTERS, PEERS, QUERY
from sklearn.metrics import normalized_mutual_info_score

import textkin
from textkin.runtime.kernel_cache import cache_folders

COMMANDS = {
    "similar": "similar data.csv -o result.csv",
    "query": f"similar data.csv --query {QUERY!r} -o result.csv",
    "to": "similar new.csv --to data.csv -o result.csv",
    "explain": "explain data.csv 0 1 -o result.csv",
    "dedupe": "dedupe data.csv -o result.csv",
    "cluster": f"cluster data.csv -k {N_CLUSTERS} -o result.csv",
    "fast": "train data.csv --effort fast -o model.textkin",
    "train": "train data.csv -o model.textkin",
    "predict": "predict model.textkin data.csv -o result.csv",
    "compare": "compare data.csv --learner knn --measure cosine --measure euclidean --measure manhattan",
    "stream": "stream state data.jsonl",
}
TITLES = {"query": "similar --query", "to": "similar --to", "fast": "train --effort fast"}
TRAINING = {"fast", "train"}
LABELLED = {*TRAINING, "predict", "compare"}
MOST_ROWS = {"compare": 20_000, "stream": 20_000}  # past these, the two sides take many minutes
HELD_OUT_ROWS, SLOW_SECONDS = 5_000, 10


def ours(job):
    limit = [] if os.cpu_count() == THREADS else ["--jobs", str(THREADS)]  # finding the cores takes time too
    return [sys.executable, "-m", "textkin", *shlex.split(COMMANDS[job]), *limit], {}


def peer(job):
    limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(THREADS))
    return [sys.executable, "-c", PEERS[job]], limits


def n_kernels():
    return sum(len(list(folder.glob("*.kernel"))) for folder in cache_folders())


def seconds(side, job, folder, repeats=1):
    (arguments, limits), known = side(job), n_kernels()
    environment, times = os.environ | limits | {"POLARS_MAX_THREADS": str(THREADS)}, []
    while len(times) < repeats and sum(times) < SLOW_SECONDS:
        (folder / "state").unlink(missing_ok=True)
        start = time.perf_counter()
        done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.returncode:
            sys.exit(done.stderr)
        if n_kernels() > known:
            return seconds(side, job, folder, repeats)
    return min(times)


def prepare(root, corpus, size, is_labelled):
    """A folder with `size` rows in data.csv, and others in new.csv and held-out/data.csv."""
    folder = root / f"{size}-{is_labelled}"
    if not folder.exists():
        if is_labelled:
            classes = corpus["label"].unique(maintain_order=True)[: max(5, size // 500)]
            corpus = corpus.filter(pl.col("label").is_in(classes.to_list()))
        corpus = corpus.with_columns(id=pl.int_range(pl.len()))
        (folder / "held-out").mkdir(parents=True)
        corpus[:size].write_csv(folder / "data.csv")
        corpus[: min(size, MOST_ROWS["stream"])].drop("label").write_ndjson(folder / "data.jsonl")
        corpus.tail(max(1, size // 20)).write_csv(folder / "new.csv")
        corpus[size : size + HELD_OUT_ROWS].write_csv(folder / "held-out" / "data.csv")
        for model in "model.textkin", "model.joblib":
            (folder / "held-out" / model).symlink_to(folder / model)
    return folder


def column(path, name):
    return pl.read_csv(path, infer_schema=False)[name]


def quality(side, job, folder):
    """Of what `side` has just written."""
    if job == "cluster":
        labels, clusters = column(folder / "data.csv", "label"), column(folder / "result.csv", "cluster")
        return f"NMI {normalized_mutual_info_score(labels, clusters):.3f}"
    folder /= "held-out"
    if job in TRAINING and len(truth := column(folder / "data.csv", "label")):
        seconds(side, "predict", folder)
        return f"accuracy {truth.eq_missing(column(folder / 'result.csv', 'prediction')).mean():.1%}"
    return ""


@cache
def measure(side, job, folder, repeats):
    if job == "predict":
        measure(side, "train", folder, repeats)
    return seconds(side, job, folder, repeats), quality(side, job, folder)


def measure_both(job, folder, repeats):
    return measure(ours, job, folder, repeats), measure(
        peer, "train" if job == "fast" else job, folder, repeats
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--texts", nargs="+", choices=["titles", "posts"], default=["titles", "posts"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 20_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--corpus", type=Path, default=DATA / "reddit-selfposts.parquet", help="Parquet, with text and label"
    )
    settings = parser.parse_args()
    # pip compiles the packages that it installs, but not an editable one.
    compileall.compile_dir(Path(textkin.__file__).parent, quiet=1)
    posts = (
        pl.read_parquet(settings.corpus)
        .select("id", "text", "label")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    corpora = {"posts": posts, "titles": posts.with_columns(pl.col("text").str.split("\n").list.first())}
    subprocess.run([sys.executable, "-c", "import pandas, sklearn.svm"], check=True)  # into the disk cache
    print_header("Command", "Texts", "Rows", "textkin", "Script", "Ratio", "textkin's answer", "Script's")
    with tempfile.TemporaryDirectory() as root:
        for job in (job for job in COMMANDS if job in settings.jobs):
            for texts in settings.texts:
                place, corpus = Path(root, texts), corpora[texts]
                for size in sorted(
                    {min(size, MOST_ROWS.get(job, size), len(corpus)) for size in settings.sizes}
                ):
                    folder = prepare(place, corpus, size, job in LABELLED)
                    (mine, my_answer), (theirs, their_answer) = measure_both(job, folder, settings.repeats)
                    figures = f"{size:,}", f"{mine:.2f} s", f"{theirs:.2f} s", f"{theirs / mine:.1f}"
                    print_row(f"`{TITLES.get(job, job)}`", texts, *figures, my_answer, their_answer)


if __name__ == "__main__":
    main()
