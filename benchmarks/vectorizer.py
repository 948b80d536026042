"""Time Vectorizer beside scikit-learn's TfidfVectorizer: python benchmarks/vectorizer.py"""

import timeit
from functools import partial

import polars as pl
from common import DATA, THREADS
from sklearn.feature_extraction.text import TfidfVectorizer

import textkin as tk

# Job, corpus, settings for both, and settings that the peer spells differently.
JOBS = [
    ("words", "20news-raw", {}, {}),
    ("words", "banking77", {}, {}),
    ("words and bigrams", "bbc", {"ngram_range": (1, 2)}, {}),
    (
        "character 2-5 grams",
        "banking77",
        {"analyzer": "char", "ngram_range": (2, 5)},
        {"analyzer": "char_wb"},
    ),
    ("characters and pairs", "thucnews-titles", {}, {"analyzer": "char", "ngram_range": (1, 2)}),
]


def read(corpus):
    return pl.read_parquet(DATA / f"{corpus}.parquet")["text"].to_list()


def report(job, corpus, ours, peer, calls=1):
    """Best of three for textkin and of two for the peer, which leaves out compilation."""
    seconds = min(timeit.repeat(ours, number=calls, repeat=3)) / calls
    peer_seconds = min(timeit.repeat(peer, number=calls, repeat=2)) / calls
    times = f"{seconds * 1000:.4g} | {peer_seconds * 1000:.4g} | {peer_seconds / seconds:.1f}x"
    print(f"| {job} | {corpus} | {times} |", flush=True)


def main():
    print("| TF-IDF of | Corpus | textkin, ms | scikit-learn, ms | Speed-up |\n|---|---|--:|--:|--:|")
    for job, corpus, settings, peer_settings in JOBS:
        texts = read(corpus)
        ours, peer = tk.Vectorizer(n_jobs=THREADS, **settings), TfidfVectorizer(**settings | peer_settings)
        report(job, corpus, partial(ours.fit_transform, texts), partial(peer.fit_transform, texts))
    texts = read("banking77")
    ours, peer = tk.Vectorizer().fit(texts), TfidfVectorizer().fit(texts)
    query = texts[:1]
    report("one new query", "banking77", partial(ours.transform, query), partial(peer.transform, query), 200)


if __name__ == "__main__":
    main()
