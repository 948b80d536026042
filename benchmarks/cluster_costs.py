"""What each job costs on a Dask cluster, in processor time: the basis of docs/many-machines.md.

    python benchmarks/cluster_costs.py CORPUS.parquet [JOB ...]

The file needs the columns `text` and `label`. Its rows are shuffled into a folder of Parquet files, which
one worker process on loopback reads. The scheduler runs in the calling process, and is counted with it.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import textkin as tk
from textkin.distributed import connect, fit_spread, nearest_by_part, pairs_by_part, spread
from textkin.learn.cluster.lloyd import refine, spread_seeds

N_CLUSTERS, N_ITERATIONS, N_QUERIES, N_TRAINING = 20, 20, 10_000, 10_000


class Bench:
    def __init__(self, workers, table, folder):
        self.workers, self.table, self.folder = workers, table, tk.ParquetFolder(folder, "text")
        self.n_docs, self.is_warm = len(table), False

    @contextmanager
    def cost(self, job, count, unit):
        def clocks():
            worker = sum(self.workers.client.run(time.process_time).values())
            return np.array([worker, time.process_time(), time.perf_counter()])

        before = clocks()
        yield
        worker, caller, wall = clocks() - before
        self.say(
            f"{job}: per {unit}, worker {worker / count:.3g} s, caller {caller / count:.3g} s; {wall:.1f} s in all"
        )

    def say(self, line):
        if self.is_warm:
            print(line, flush=True)

    def points(self):
        points = fit_spread(self.workers, self.folder, "cosine", None, None)
        return points, points.blank  # which waits for the rows

    def vectorise(self):
        with self.cost("vectorise", self.n_docs, "document"):
            points, _ = self.points()
        sizes = self.workers.results(
            self.workers.submit(lambda p: p.features.nnz, p) for p in points.features
        )
        self.say(f"  {points.space.n_features:,} terms, {sum(sizes) / self.n_docs:.1f} in a document")

    def kmeans(self):
        points, blank = self.points()
        points = points[np.flatnonzero(~blank)]
        with self.cost("k-means++", self.n_docs * N_CLUSTERS, "document and seed"):
            seeds = spread_seeds(points, N_CLUSTERS, np.random.default_rng(0))
        with self.cost(f"{N_ITERATIONS} k-means iterations", self.n_docs, "document"):
            run = refine(points, seeds, N_ITERATIONS)
        self.say(f"  {run.n_iter} iterations ran")

    def nearest(self):
        points, _ = self.points()
        queries = spread(self.workers, self.table["text"][:N_QUERIES])
        with self.cost("top 10", self.n_docs * len(queries), "query and document"):
            list(self.workers.results(nearest_by_part(points, queries, 10)))

    def pairs(self):
        points, _ = self.points()
        with self.cost("pairs at 0.8", self.n_docs**2 / 2, "pair"):
            list(self.workers.results(pairs_by_part(points, 0.8)))

    def predict(self):
        training = self.table[:N_TRAINING]
        for model in (tk.Rocchio(), tk.KNNClassifier()):
            model.fit(training["text"], training["label"])
            with self.cost(f"predict, {type(model).__name__}", self.n_docs, "document"):
                model.predict(self.folder, client=self.workers)

    def tasks(self):
        count = min(1000, self.n_docs)
        with self.cost("an empty task", count, "task"):
            list(self.workers.results(self.workers.submit(int) for _ in range(count)))


JOBS = ["vectorise", "kmeans", "nearest", "pairs", "predict", "tasks"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    arguments = parser.parse_args()
    table = pl.read_parquet(arguments.corpus, columns=["text", "label"]).sample(
        fraction=1, shuffle=True, seed=0
    )
    print(f"{len(table):,} documents of {table['text'].str.len_chars().mean():.0f} characters")
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            host="127.0.0.1",
            n_workers=1,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs=quiet,
        ) as cluster,
        Client(cluster) as client,
        connect(client) as workers,
    ):
        for rows in (table[:200], table):  # the first pass loads the kernels
            with tempfile.TemporaryDirectory() as folder:
                for number, part in enumerate(rows.iter_slices(5_000)):
                    part.write_parquet(Path(folder, f"{number:05}.parquet"))
                bench = Bench(workers, rows, folder)
                bench.is_warm = rows is table
                for job in arguments.jobs:
                    getattr(bench, job)()


if __name__ == "__main__":
    main()
