"""Run dedupe, cluster, train and predict as whole processes on generated corpora of growing size.

    python benchmarks/million.py FOLDER [--sizes 100000 1000000] [--jobs dedupe measure cluster train predict]

A document is a chain of passages of about five words from one subreddit, as long as a real post up to
--most-words. Rare words are redrawn from an endless Zipf tail, so the vocabulary follows Heaps' law with the
exponent of the real posts. One document in fifty copies an earlier one, with a word left out if it is long.
FOLDER keeps the corpora, models and results, and a corpus that is there already is used again.
The job `measure` is `dedupe --measure`. Each command first runs once on the smallest corpus, to fill the caches.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from common import DATA, THREADS, print_header, print_row

COMMON_WORDS, PASSAGE, COPIES, EDITED_FROM, BATCH = 20_000, 5, 0.02, 40, 10_000
JOBS = ("dedupe", "measure", "cluster", "train", "predict")
FORMATS = ("parquet", "csv", "jsonl")


class Source:
    """The posts as one row of pieces, a subreddit after another. A piece is a word and what follows it."""

    def __init__(self):
        posts = pl.read_parquet(DATA / "reddit-selfposts.parquet").sort("label", maintain_order=True)
        by_post = posts["text"].str.extract_all(r"\w+\W*").cast(pl.List(pl.Categorical))
        pieces = by_post.explode().drop_nulls()
        self.lengths = by_post.list.len().to_numpy().astype(np.int64)
        self.topics = posts["label"].rle_id().to_numpy().astype(np.int64)
        self.bounds = np.r_[0, np.bincount(self.topics, self.lengths).cumsum()].astype(np.int64)
        distinct = pieces.unique(maintain_order=True)
        numbers = np.zeros(distinct.to_physical().max() + 1, np.int32)
        numbers[distinct.to_physical()] = np.arange(len(distinct))
        self.row, self.pieces = numbers[pieces.to_physical().to_numpy()], distinct.cast(pl.String)

        spellings = self.pieces.str.extract(r"(\w+)").str.to_lowercase()
        word_of = spellings.rank("dense").to_numpy().astype(np.int64) - 1
        counts = np.bincount(word_of, np.bincount(self.row))
        order = np.argsort(-counts, kind="stable")
        self.words, self.ranks = spellings.unique().sort().gather(order), order.argsort()[word_of]
        self.heaps = np.log10(len(counts) / (1 - 0.9**counts).sum())  # against a random tenth of the words

    def spell(self, ranks):
        """Past the real words, a real one with the rest of the rank added in letters."""
        rounds, known = np.divmod(ranks, len(self.words))
        endings = pl.Series(rounds).cast(pl.String).str.replace_many(list("0123456789"), ["", *"aeioulnrs"])
        return self.words.gather(known) + endings + " "


def make_batch(source, first, n_labels, most_words):
    """A table of documents, and the ranks of the words that they use."""
    rng = np.random.default_rng(first)
    posts = rng.integers(len(source.lengths), size=BATCH)
    lengths, topics = source.lengths[posts].clip(5, most_words), source.topics[posts]
    docs = np.arange(BATCH).repeat(lengths)
    opens = (rng.random(len(docs)) < 1 / PASSAGE) | (np.diff(docs, prepend=-1) > 0)
    starts, passage = np.flatnonzero(opens), opens.cumsum() - 1
    origins = rng.integers(source.bounds[topics[docs[starts]]], source.bounds[topics[docs[starts]] + 1])
    pieces = source.row.take((origins - starts)[passage] + np.arange(len(docs)), mode="wrap")
    ranks = source.ranks[pieces]
    rare = np.flatnonzero(ranks >= COMMON_WORDS)
    ranks[rare] = (COMMON_WORDS * (1 + rng.pareto(1 / source.heaps - 1, len(rare)))).clip(max=1e15)
    pieces[rare] = len(source.pieces) + np.arange(len(rare))
    spelled = pl.concat([source.pieces, source.spell(ranks[rare])], rechunk=True).gather(pieces)
    grouped = pl.DataFrame({"doc": docs, "piece": spelled}).group_by("doc", maintain_order=True)
    texts = grouped.agg(pl.col("piece").str.join(""))["piece"].to_list()

    is_copy = rng.random(BATCH) < COPIES
    is_copy[0] = False
    for row in np.flatnonzero(is_copy):
        original = rng.choice(np.flatnonzero(~is_copy[:row]))
        words = texts[original].split(" ")
        if len(words) >= EDITED_FROM and "the" in words:
            words.remove("the")
        texts[row], topics[row] = " ".join(words), topics[original]
    columns = {"id": first + np.arange(BATCH), "text": texts, "label": topics % n_labels, "planted": is_copy}
    return pl.DataFrame(columns), np.unique(ranks)


def generate(folder, sizes, n_labels, most_words):
    source = Source()
    print(f"The real posts have {len(source.words):,} distinct words among {len(source.row):,}.")
    print(f"Their Heaps exponent is {source.heaps:.2f}.")
    batches = [make_batch(source, first, n_labels, most_words) for first in range(0, max(sizes), BATCH)]
    for size in sizes:
        tables, ranks = zip(*batches[: size // BATCH], strict=True)
        table = pl.concat(tables)
        for suffix, write in zip(
            FORMATS, (table.write_parquet, table.write_csv, table.write_ndjson), strict=True
        ):
            write(folder / "draft")
            (folder / "draft").replace(folder / f"{size}.{suffix}")
        megabytes, n_words = table["text"].str.len_bytes().sum() / 1e6, len(np.unique(np.concatenate(ranks)))
        print(
            f"{size:,} documents have {megabytes:,.0f} MB of text and {n_words:,} distinct words.", flush=True
        )


def run(*arguments):
    """Seconds, CPU seconds and peak gigabytes of one command."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "textkin", *map(str, arguments), f"--jobs={THREADS}"])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"textkin {arguments[0]} failed")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, gigabytes


def planted_found(data, result):
    planted = pl.read_parquet(data, columns=["planted"])["planted"]
    table = pl.read_parquet(result, columns=["duplicate_of", "near_copy_of"])
    found = table.select(pl.any_horizontal(pl.all().is_not_null())).to_series().filter(planted)
    return f"{found.sum():,} of {len(found):,} planted copies found"


def commands(job, options):
    """For each row of the table: its name, the arguments before the data, and the data's format."""
    if job == "measure":
        return [
            (f"dedupe --measure {name}", ["dedupe", "--measure", name], "parquet")
            for name in options.measures
        ]
    if job == "predict":  # one model for every size, so that only the input grows
        model = options.folder / f"{min(options.sizes)}.textkin"
        return [(f"predict, {suffix}", [job, model], suffix) for suffix in options.formats]
    return [(job, [job], "parquet")]


def measure(name, arguments, suffix, folder, sizes):
    figures, job = [], arguments[0]
    for size in [sizes[0], *sizes]:
        data = folder / f"{size}.{suffix}"
        result = folder / (f"{size}.textkin" if job == "train" else f"{job}-{size}.parquet")
        figures.append(run(*arguments, data, "-o", result))
    seconds, cpu_seconds, gigabytes = zip(*figures[1:], strict=True)
    note = planted_found(data, result) if job == "dedupe" else ""
    print_row(name, *seconds, seconds[-1] / seconds[0], *cpu_seconds, *gigabytes, note)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="multiples of 10,000"
    )
    parser.add_argument("--jobs", nargs="*", choices=JOBS, default=JOBS)
    parser.add_argument("--measures", nargs="+", default=["cosine", "smtp"], help="of the job measure")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS, help="of predict's input")
    parser.add_argument("--labels", type=int, default=20, help="the 135 subreddits are dealt among these")
    parser.add_argument("--most-words", type=int, default=150)
    options = parser.parse_args()
    folder = options.folder
    folder.mkdir(exist_ok=True)
    if missing := [size for size in options.sizes if not (folder / f"{size}.jsonl").exists()]:
        # In a process of its own, since a command's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(generate, folder, missing, options.labels, options.most_words).result()

    sizes = sorted(options.sizes)
    seconds, cpu_seconds, gigabytes = (
        [f"{unit}, {size:,}" for size in sizes] for unit in ("Seconds", "CPU seconds", "Peak GB")
    )
    print_header("Command", *seconds, "Ratio", *cpu_seconds, *gigabytes, "")
    for job in options.jobs:
        for command in commands(job, options):
            measure(*command, folder, sizes)


if __name__ == "__main__":
    main()
