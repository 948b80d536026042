"""Two levels, steering and --by on real corpora: python benchmarks/topics.py [numbers] [groups] [new] [names]"""

import sys

import numpy as np
import polars as pl
from auto_clusterer import CORPORA, read
from common import print_header, print_row
from sklearn.metrics import normalized_mutual_info_score as nmi

import textkin as tk


def sample(corpus, size):
    texts, classes = read(corpus)
    table = pl.DataFrame({"text": texts, "truth": classes.astype(str)})
    return table.sample(min(size, table.height), shuffle=True, seed=0)


def numbers():
    """Whether either level has within a factor of 2 as many clusters as the corpus has classes."""
    print_header("Corpus", "Classes", "Topics", "Subtopics", "Within 2", "NMI of topics", "NMI of subtopics")
    for corpus in CORPORA:
        docs, classes = read(corpus)
        table, k = tk.cluster(docs).table, len(set(classes))
        levels = table["cluster"], table["subcluster"]
        counts = [level.max() + 1 for level in levels]
        is_near = any(k / 2 <= count <= 2 * k for count in counts)
        print_row(corpus, k, *counts, is_near, *(nmi(classes, level) for level in levels))


def groups():
    """Four made-up companies, each with a handle, a signature and 12 places. One has most of the largest class."""
    print_header("Corpus", "Texts", "NMI with classes", "NMI with groups", "The skewed class is reported")
    for corpus, k in (("banking77", 20), ("bbc", 5), ("reddit-selfposts", 20)):
        rng, data = np.random.default_rng(0), sample(corpus, 5000)
        is_skewed = (data["truth"] == data["truth"].mode().min()).to_numpy()
        names = rng.choice(["skyjet", "aerona", "flybee", "zoomair"], data.height)
        names[is_skewed & (rng.random(data.height) < 0.8)] = "skyjet"
        texts = [
            f"@{name} {text} {name}{rng.choice(list('bcdfghjklmnp'))}ville"
            + f" Sent by {name}app for {name}club members" * (rng.random() < 0.5)
            for name, text in zip(names, data["text"], strict=True)
        ]
        marked = data.with_columns(text=pl.Series(texts), company=pl.Series(names))
        for title, some, by in (("plain", data, None), ("marked", marked, None), ("--by", marked, "company")):
            result = tk.cluster(some, k=k, by=by)
            labels = result.table["cluster"]
            home = labels.filter(is_skewed).mode().min()
            told = by and result.breakdown.filter(cluster=home, value="skyjet", verdict="more").height == 1
            print_row(
                corpus, title, nmi(data["truth"], labels), nmi(names, labels), "" if by is None else told
            )


def new():
    """Topics from half a corpus without one class, brought to the other half without that class and with it."""
    print_header("Corpus", "Class", "New topics without", "With", "Its share in them", "Their share in it")
    for corpus, size in (
        ("bbc", 2225),
        ("bbc", 300),
        ("20ng", 5000),
        ("banking77", 13000),
        ("thucnews-titles", 10000),
    ):
        data = sample(corpus, size)
        for absent in data["truth"].value_counts().sort("count", "truth")["truth"][-2:]:
            old, later = (half.filter(pl.col("truth") != absent) for half in (data[::2], data[1::2]))
            sheet = tk.cluster(old).topics
            without, result = (tk.cluster(some, topics=sheet) for some in (later, data[1::2]))
            is_new, is_absent = result.table["cluster"] >= sheet.height, data[1::2]["truth"] == absent
            added = (one.topics.height - sheet.height for one in (without, result))
            print_row(
                corpus, absent, *added, is_new.filter(is_absent).mean(), is_absent.filter(is_new).mean()
            )


def names():
    """A plain list of the classes' names, and then one class added by its name to a sheet of three topics."""
    print_header("Corpus", "Named", "Right, of those", "Added class", "Its share moved", "Moved, and of it")
    for corpus, added in (("bbc", "sport"), ("20ng", "hockey"), ("banking77", "exchange rate")):
        data = sample(corpus, 5000).with_columns(pl.col("truth").str.replace_all(r"[._]", " "))
        classes = data["truth"].unique().sort().to_list()
        found = tk.cluster(data, topics=classes).table["name"]
        is_named = found.is_in(classes)
        sheet = pl.concat([tk.cluster(data, k=3).topics, pl.DataFrame({"name": [added]})], how="diagonal")
        moved, is_wanted = (
            tk.cluster(data, topics=sheet).table["name"] == added,
            data["truth"].str.contains(added),
        )
        right = (found == data["truth"]).filter(is_named).mean()
        print_row(
            corpus,
            is_named.mean(),
            right,
            added,
            moved.filter(is_wanted).mean(),
            is_wanted.filter(moved).mean(),
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["numbers", "groups", "new", "names"]:
        globals()[name]()
