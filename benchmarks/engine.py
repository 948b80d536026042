"""Time search and the learners beside their peers: python benchmarks/engine.py [JOB ...]

Two threads each, index building included. Rows are TF-IDF without English stop words, or counts for the
measures that want counts. The peers get float32 rows, with the transpose made beforehand.
"""

import sys
from functools import cache

import numpy as np
import similaripy
from common import DATA, THREADS, fastest, print_header, print_row, texts_of
from sklearn import cluster, neighbors
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

import textkin as tk
from textkin.runtime.jit import kernel
from textkin.runtime.threads import run_blocks


@cache
def counts(corpus):
    if corpus == "reddit titles":
        texts = [text.partition("\n")[0] for text in texts_of("reddit-selfposts")[::5]]
    else:
        texts = texts_of(corpus)
    return CountVectorizer(stop_words="english").fit_transform(texts).sorted_indices()


@cache
def tfidf(corpus):
    return TfidfTransformer().fit_transform(counts(corpus)).sorted_indices()


def report(job, corpus, seconds, peer, peer_seconds):
    print_row(job, corpus, seconds, peer, peer_seconds, f"{peer_seconds / seconds:.1f}x")


@cache
def peer_cosine(corpus, step=1):
    rows = tfidf(corpus).astype(np.float32)
    queries, columns, repeats = (
        rows[::step],
        rows.T.tocsr(),
        5 if rows.nnz < 10**6 else 2 if rows.nnz < 3e6 else 1,
    )
    k = 11 if step == 1 else 10  # a row finds itself
    peers = {
        "sparse_dot_topn": lambda: sp_matmul_topn(queries, columns, k, sort=True, n_threads=THREADS),
        "similaripy": lambda: similaripy.dot_product(
            queries, columns, k=k, verbose=False, num_threads=THREADS
        ),
    }
    return min(((name, fastest(call, repeats)) for name, call in peers.items()), key=lambda pair: pair[1])


def cosine(corpus, step=1, repeats=4):
    rows = tfidf(corpus)
    queries = None if step == 1 else rows[::step]
    seconds = fastest(lambda: tk.nearest(rows, queries, n_jobs=THREADS), repeats)
    report(
        "cosine top 10" + (f", every {step}th row as a query" if step > 1 else ""),
        corpus,
        seconds,
        *peer_cosine(corpus, step),
    )


def long():
    cosine("20ng")


def short():
    cosine("banking77", repeats=9)
    cosine("reddit titles", repeats=9)


def queries():
    cosine("reddit-selfposts", 5, repeats=2)


def large():
    cosine("reddit-selfposts", repeats=2)


def measures():
    for name, kind in tk.measures.catalogue().items():
        if (kind.by_default or name == "huang-kl") and name != "cosine":
            rows = counts("20ng") if kind.weighting == "tf" else tfidf("20ng")
            seconds = fastest(lambda: tk.nearest(rows, measure=name, n_jobs=THREADS), 2)  # noqa: B023
            peer, peer_seconds = peer_cosine("20ng")
            report(f"{name} top 10", "20ng", seconds, f"{peer}'s cosine", peer_seconds)


def pairs():
    rows = tfidf("20ng")
    single = rows.astype(np.float32)
    columns = single.T.tocsr()
    peer = fastest(lambda: sp_matmul_topn(single, columns, 100, threshold=0.8, n_threads=THREADS), 2)
    report(
        "pairs at cosine 0.8",
        "20ng",
        fastest(lambda: tk.pairs(rows, 0.8, n_jobs=THREADS), 5),
        "sparse_dot_topn",
        peer,
    )


def bm25():
    import bm25s

    rows = counts("20ng")
    corpus = tk.measures.fit_points(rows, "bm25", n_jobs=THREADS)
    documents = [np.repeat(row.indices, row.data).tolist() for row in rows]
    vocabulary = {str(term): term for term in range(rows.shape[1])}
    for job, asked in (("20ng", rows[::4]), ("20ng, 5-term queries", _five_terms(rows))):
        tokens = [np.repeat(row.indices, row.data).tolist() for row in asked if row.nnz]
        peer = bm25s.BM25(k1=1.2, backend="numba")
        peer.index(bm25s.tokenization.Tokenized(documents, vocabulary), show_progress=False)
        peer_seconds = fastest(lambda: peer.retrieve(tokens, k=10, n_threads=THREADS, show_progress=False))  # noqa: B023
        seconds = fastest(lambda: corpus.nearest(corpus.space.encode(asked)))  # noqa: B023
        report("BM25 top 10 for queries, already indexed", job, seconds, "bm25s", peer_seconds)


def _five_terms(rows):
    short, rng = rows.copy(), np.random.default_rng(0)
    for start, stop in zip(short.indptr, short.indptr[1:], strict=False):
        short.data[start:stop] = rng.permutation(stop - start) < 5
    short.eliminate_zeros()
    return short


def kmeans():
    """From the same 20 rows; the time of 35 iterations less that of 5, so that neither side pays for setting up."""
    rows = tfidf("20ng")
    seeds = np.random.default_rng(0).choice(rows.shape[0], 20, replace=False)

    def per_iteration(build, data):
        few, many = build(5), build(35)
        gap = fastest(lambda: many.fit(data)) - fastest(lambda: few.fit(data))
        return gap / (many.n_iter_ - few.n_iter_)

    ours = per_iteration(lambda n: tk.KMeans(20, init=seeds, max_iter=n, n_jobs=THREADS), rows)
    for dtype in (np.float64, np.float32):
        data = rows.astype(dtype)
        peer = per_iteration(
            lambda n, data=data: cluster.KMeans(20, init=data[seeds].toarray(), max_iter=n, tol=0), data
        )
        report("`KMeans`, one iteration", "20ng", ours, f"scikit-learn, {dtype.__name__}", peer)


def one_document():
    corpus = tk.read(DATA / "20ng.parquet")
    peer = make_pipeline(
        TfidfVectorizer(stop_words="english"), neighbors.KNeighborsClassifier(10, metric="cosine")
    )
    times = []
    for model in (tk.KNNClassifier(10, n_jobs=THREADS), peer):
        model.fit(corpus.texts[:11293], corpus.labels[:11293])
        times.append(fastest(lambda: [model.predict([text]) for text in corpus.texts[11293::75]]) / 101)  # noqa: B023
    report("one text through `KNNClassifier`", "20ng", times[0], "scikit-learn's pipeline", times[1])


@kernel(keep=False)
def scatter(docs, values, sums, repeats):
    for _ in range(repeats):
        for i in range(len(docs)):
            sums[docs[i]] += values[i]


def limit():
    """Postings a second, against a loop that only adds cached values into a cached array."""
    rows, rng = tfidf("20ng"), np.random.default_rng(0)
    visits = np.square(np.bincount(rows.indices).astype(float)).sum()
    docs, values = rng.permutation(4096).astype(np.uint16)[:2048], rng.random(2048, np.float32)
    bare = fastest(
        lambda: run_blocks(
            lambda _: scatter(docs, values, np.zeros(4096, np.float32), 10**5), range(THREADS), THREADS
        )
    )
    ours = fastest(lambda: tk.nearest(rows, rows, n_jobs=THREADS))
    print(
        f"\nPostings a second: {visits / ours:.3g} in search, {THREADS * 2048e5 / bare:.3g} in a bare scatter-add."
    )


JOBS = [long, short, queries, large, measures, pairs, bm25, kmeans, one_document, limit]

if __name__ == "__main__":
    print_header("Job", "Corpus", "textkin, s", "Fastest peer", "Peer, s", "Speed-up")
    with threadpool_limits(THREADS):
        for job in JOBS:
            if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                job()
