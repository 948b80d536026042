"""Time the engine beside its peers, from rows: python benchmarks/engine.py [JOB ...] [--corpora NAME ...]

Two threads each, index building included. Rows are TF-IDF without English stop words, or counts for the
measures that want counts. The search peers get float32 rows, with the transpose made beforehand.
A cell gives textkin's seconds and the speed-up.
"""

import argparse
from functools import cache, partial

import bm25s
import numpy as np
import similaripy
from common import THREADS, fastest, print_header, print_row, texts_of
from sklearn import cluster, neighbors
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

import textkin as tk
from textkin.engine.intrinsics import add_scaled, load_lanes, store_lanes
from textkin.engine.tiles import aligned_zeros
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks, spans

CORPORA = ["bbc", "20ng", "posts", "banking77", "titles/5", "titles"]
N_CLUSTERS = 20


@cache
def texts(corpus):
    if corpus.startswith("titles"):
        return [text.partition("\n")[0] for text in texts("posts")[:: 5 if corpus == "titles/5" else 1]]
    return texts_of("reddit-selfposts" if corpus == "posts" else corpus)


@cache
def counts(corpus):
    return CountVectorizer(stop_words="english").fit_transform(texts(corpus)).sorted_indices()


@cache
def tfidf(corpus):
    return TfidfTransformer().fit_transform(counts(corpus)).sorted_indices()


def seconds(call):
    """The best of as many runs as fit in about a second; one run if that takes over three."""
    first = fastest(call, 1)
    return first if first > 3 else min(first, fastest(call, min(int(1 / first) + 1, 15)))


def for_peers(corpus):
    rows = tfidf(corpus).astype(np.float32)
    return rows, rows.T.tocsr()


@cache
def peer_cosine(corpus, step=1):
    rows, columns = for_peers(corpus)
    queries, k = rows[::step], 11 if step == 1 else 10  # a row finds itself
    return min(
        seconds(lambda: sp_matmul_topn(queries, columns, k, sort=True, n_threads=THREADS)),
        seconds(lambda: similaripy.dot_product(queries, columns, k=k, verbose=False, num_threads=THREADS)),
    )


def top_10(measure, corpus):
    rows = counts(corpus) if tk.measures.catalogue()[measure].weighting == "tf" else tfidf(corpus)
    return seconds(lambda: tk.nearest(rows, measure=measure, n_jobs=THREADS)), peer_cosine(corpus)


def queries(corpus):
    rows, asked = tfidf(corpus), tfidf(corpus)[::5]
    return seconds(lambda: tk.nearest(rows, asked, n_jobs=THREADS)), peer_cosine(corpus, 5)


def pairs(corpus):
    rows, columns = for_peers(corpus)
    peer = seconds(lambda: sp_matmul_topn(rows, columns, 100, threshold=0.8, n_threads=THREADS))
    return seconds(lambda: tk.pairs(tfidf(corpus), 0.8, n_jobs=THREADS)), peer


@cache
def bm25_indexes(corpus):
    rows, peer = counts(corpus), bm25s.BM25(k1=1.2, backend="numba")
    vocabulary = {str(term): term for term in range(rows.shape[1])}
    peer.index(bm25s.tokenization.Tokenized(tokens(rows), vocabulary), show_progress=False)
    return tk.measures.fit_points(rows, "bm25", n_jobs=THREADS), peer


def tokens(rows):
    return [
        part.tolist() for part in np.split(rows.indices.repeat(rows.data), rows.sum(axis=1).A1.cumsum()[:-1])
    ]


def bm25(most_terms, corpus):
    """Up to 4,000 rows as queries, both sides already indexed."""
    rows, rng = counts(corpus), np.random.default_rng(0)
    asked = rows[rng.permutation(np.flatnonzero(np.diff(rows.indptr)))[:4000]]
    if most_terms:
        for start, stop in zip(asked.indptr, asked.indptr[1:], strict=False):
            asked.data[start:stop] = rng.permutation(stop - start) < most_terms
        asked.eliminate_zeros()
    points, peer = bm25_indexes(corpus)
    retrieve = partial(peer.retrieve, tokens(asked), k=10, n_threads=THREADS, show_progress=False)
    retrieve()  # compiles
    return seconds(lambda: points.nearest(points.space.encode(asked))), seconds(retrieve)


def kmeans(dtype, corpus):
    """From the same 20 rows; the time of up to 35 iterations less that of 3, so neither pays for setting up."""
    rows = tfidf(corpus).astype(dtype)
    seeds = np.random.default_rng(0).choice(np.flatnonzero(np.diff(rows.indptr)), N_CLUSTERS, replace=False)

    def per_iteration(build):
        few, many = build(max_iter=3), build(max_iter=35)
        return (seconds(lambda: many.fit(rows)) - seconds(lambda: few.fit(rows))) / (
            many.n_iter_ - few.n_iter_
        )

    ours = per_iteration(partial(tk.KMeans, N_CLUSTERS, init=seeds, n_jobs=THREADS))
    return ours, per_iteration(partial(cluster.KMeans, N_CLUSTERS, init=rows[seeds].toarray(), tol=0))


def one_document(corpus):
    known, asked = texts(corpus)[20:], texts(corpus)[:20]
    peer = make_pipeline(
        TfidfVectorizer(stop_words="english"), neighbors.KNeighborsClassifier(10, metric="cosine")
    )

    def per_text(model):
        model.fit(known, np.arange(len(known)) % 20)
        return seconds(lambda: [model.predict([text]) for text in asked]) / len(asked)

    return per_text(tk.KNNClassifier(10, n_jobs=THREADS)), per_text(peer)


@kernel(keep=False)
def scatter(docs, values, sums, repeats):
    for _ in range(repeats):
        for i in range(len(docs)):
            sums[docs[i]] += values[i]


@kernel(keep=False)
def read_table(terms, values, table, total):
    lanes = load_lanes(total, 0)
    for p in range(len(terms)):
        lanes = add_scaled(lanes, values[p], load_lanes(table, terms[p] * table.shape[1]))
    store_lanes(total, 0, lanes)


def print_limits(corpora):
    """What the machine can do at best, beside what search and k-means do."""
    rng = np.random.default_rng(0)
    docs, values = rng.permutation(4096).astype(np.uint16)[:2048], rng.random(2048, np.float32)

    def bare_scatter(_):
        scatter(docs, values, np.zeros(4096, np.float32), 10**5)

    def postings(corpus):
        visits = np.square(np.bincount(tfidf(corpus).indices), dtype=float).sum()
        return visits / seconds(lambda: tk.nearest(tfidf(corpus), n_jobs=THREADS)) / 1e9

    def table_pass(corpus):
        rows = tfidf(corpus)
        terms, table = rows.indices.view(np.uint32), aligned_zeros((rows.shape[1], 32), np.float32)
        table[:] = 1
        halves = [slice(*span) for span in spans(rows.nnz, rows.nnz // THREADS + 1)]
        read = lambda half: read_table(terms[half], rows.data[half], table, np.zeros(32, np.float32))  # noqa: E731
        return seconds(lambda: run_blocks(read, halves, THREADS))

    bare = THREADS * 2048e5 / seconds(lambda: run_blocks(bare_scatter, range(THREADS), THREADS)) / 1e9
    print_header("Limit", *corpora)
    print_row(f"Billions of postings a second; a bare scatter-add does {bare:.1f}", *map(postings, corpora))
    checked = lambda corpus: seconds(lambda: tk.measures.fit_points(tfidf(corpus), "cosine").rows)  # noqa: E731
    print_row("Seconds to check and normalise the rows", *map(checked, corpora))
    print_row("Seconds to read each entry's centre weights, and no more", *map(table_pass, corpora))


OTHERS = [name for name, kind in tk.measures.catalogue().items() if kind.by_default and name != "cosine"]
JOBS = {
    "cosine": {
        "cosine top 10": partial(top_10, "cosine"),
        "the same, every 5th row as a query": queries,
    },
    "measures": {f"{name} top 10": partial(top_10, name) for name in [*OTHERS, "huang-kl"]},
    "pairs": {"pairs at cosine 0.8": pairs},
    "bm25": {"BM25, rows as queries": partial(bm25, None), "BM25, up to 5 terms a query": partial(bm25, 5)},
    "kmeans": {
        "`KMeans` iteration, float64": partial(kmeans, np.float64),
        "`KMeans` iteration, float32": partial(kmeans, np.float32),
    },
    "one_document": {"one text through `KNNClassifier`": one_document},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)}, limits")
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    settings = parser.parse_args()
    wanted = settings.jobs or [*JOBS, "limits"]
    print_header("Job", *settings.corpora)
    for name, job in (row for group in wanted for row in JOBS.get(group, {}).items()):
        job("bbc")  # compiles
        print_row(name, *(f"{ours:.2g} ({peer / ours:.1f}x)" for ours, peer in map(job, settings.corpora)))
    if "limits" in wanted:
        print_limits(settings.corpora)


if __name__ == "__main__":
    with threadpool_limits(THREADS):
        main()
