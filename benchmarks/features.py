"""Time every Python feature beside its fastest peer: python benchmarks/features.py [WORD ...] [--sizes N ...]

Seeded samples of Reddit posts (long) and of their titles (short), two threads on each side, from text to the
answer. A cell gives textkin's seconds and the speed-up. It has no speed-up where there is no peer, or where
the peer would need over about 30 s or 8 GB (†); a dash means that textkin would. Words choose features.
Learners are fitted and then predict up to 1,000 other texts. Beyond `Vectorizer`, textkin also detects the
language and stems, and the peers only drop English stop words.
"""

import argparse
import logging
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

import faiss
import fastcluster
import joblib
import numpy as np
import polars as pl
from common import DATA, THREADS, fastest, print_header, print_row
from scipy.spatial.distance import squareform
from sklearn import cluster, metrics, naive_bayes, neighbors, preprocessing
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sparse_dot_topn import sp_matmul_topn
from threadpoolctl import threadpool_limits

import textkin as tk

SIZES = 200, 20_000, 100_000
N_NEW, N_CLUSTERS, EPS = 1000, 20, 0.6
JOBS = {"n_jobs": THREADS}
FEATURES = {}

tfidf = partial(TfidfVectorizer, stop_words="english")
rows32 = partial(tfidf, dtype=np.float32)


class Sample:
    """Documents to fit on, and up to 1,000 others to ask about."""

    def __init__(self, table, length, size):
        texts = table["text"] if length == "long" else table["text"].str.split("\n").list.first()
        self.length, self.size = length, min(size, len(table))
        self.texts, self.new = texts[:size].to_list(), texts[-min(size, N_NEW) :].to_list()
        self.labels = table["label"][:size].to_list()

    @cached_property
    def guesses(self):
        """The labels, with a third of them shuffled."""
        rng, labels = np.random.default_rng(0), np.array(self.labels)
        return np.where(rng.random(self.size) < 1 / 3, rng.permutation(labels), labels).tolist()

    @cached_property
    def embeddings(self):
        """Unit rows scattered round a centre for each label: 768 columns if long, and 384 if short."""
        rng, codes = np.random.default_rng(0), np.unique(self.labels, return_inverse=True)[1]
        width = 768 if self.length == "long" else 384
        rows = rng.standard_normal((self.size, width), np.float32)
        rows += rng.standard_normal((codes.max() + 1, width), np.float32)[codes] / 2
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    @cached_property
    def vectorizers(self):
        ours = tk.Vectorizer(**JOBS).fit(self.texts)
        return ours, TfidfVectorizer(vocabulary=ours.vocabulary_).fit(self.new)  # as wide, and fitted sooner

    @cached_property
    def knn_models(self):
        return [model.fit(self.texts, self.labels) for model in knn_models()]


def feature(name, peer="", most=np.inf, peer_most=np.inf):
    """Declare a function from a sample to textkin's call, then its peers'.

    `most` and `peer_most` are the largest sizes to run: one number, or one for long texts and one for short.
    """

    def declare(calls):
        limits = [dict(zip(("long", "short"), np.broadcast_to(n, 2), strict=True)) for n in (most, peer_most)]
        FEATURES[name] = peer, calls, *limits
        return calls

    return declare


def vectorizers(sample, **settings):
    ours, peer = tk.Vectorizer(**JOBS, **settings), TfidfVectorizer(**settings)
    return partial(ours.fit_transform, sample.texts), partial(peer.fit_transform, sample.texts)


feature("`Vectorizer.fit_transform`", "scikit-learn")(vectorizers)
feature("`Vectorizer`, bigrams", "scikit-learn", peer_most=(20_000, np.inf))(
    partial(vectorizers, ngram_range=(1, 2))
)


@feature("`Vectorizer.transform`", "scikit-learn")
def transform(sample):
    return [partial(model.transform, sample.texts) for model in sample.vectorizers]


def one_at_a_time(method, sample):
    return lambda: [method([text]) for text in sample.new[:100]]


@feature("`Vectorizer`, 100 texts one by one", "scikit-learn")
def transform_one_by_one(sample):
    return [one_at_a_time(model.transform, sample) for model in sample.vectorizers]


def top_n(texts, k, **settings):
    rows = rows32().fit_transform(texts)
    return sp_matmul_topn(rows, rows.T.tocsr(), k, n_threads=THREADS, **settings)


@feature("`nearest`", "sparse_dot_topn", peer_most=(20_000, np.inf))
def nearest(sample):
    return partial(tk.nearest, sample.texts, **JOBS), partial(top_n, sample.texts, 11, sort=True)


@feature("`pairs`", "sparse_dot_topn", peer_most=(20_000, np.inf))
def pairs(sample):
    return partial(tk.pairs, sample.texts, 0.8, **JOBS), partial(top_n, sample.texts, 100, threshold=0.8)


@feature("`pairwise`, 1,000 rows", "scikit-learn")
def pairwise(sample):
    def peer():
        vectorizer = tfidf()
        rows = vectorizer.fit_transform(sample.texts)
        return metrics.pairwise.linear_kernel(vectorizer.transform(sample.new), rows)

    return partial(tk.pairwise, sample.new, sample.texts, **JOBS), peer


def dense_search(rows, queries):
    asked, k = (rows, 11) if queries is None else (queries, 10)
    by_blas = neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute")  # ranks unit rows as cosine does
    return (
        partial(tk.nearest, rows, queries, **JOBS),
        partial(faiss.knn, asked, rows, k, faiss.METRIC_INNER_PRODUCT),
        lambda: by_blas.fit(rows).kneighbors(asked),
    )


@feature("`nearest`, dense rows", "faiss or scikit-learn", most=20_000)
def dense(sample):
    return dense_search(sample.embeddings, None)


@feature("`nearest`, dense rows, 1,000 queries", "faiss or scikit-learn")
def dense_queries(sample):
    return dense_search(sample.embeddings, sample.embeddings[:N_NEW])


@feature("`NeighborsTransformer`", "sparse_dot_topn", peer_most=(20_000, np.inf))
def graph(sample):
    ours = tk.NeighborsTransformer(**JOBS)
    return partial(ours.fit_transform, sample.texts), partial(top_n, sample.texts, 11, sort=True)


def fit_and_predict(sample, *models):
    return [
        lambda model=model: model.fit(sample.texts, sample.labels).predict(sample.new) for model in models
    ]


def knn_models():
    peer = make_pipeline(tfidf(), neighbors.KNeighborsClassifier(10, metric="cosine"))
    return tk.KNNClassifier(10, **JOBS), peer


@feature("`KNNClassifier`", "scikit-learn")
def knn(sample):
    return fit_and_predict(sample, *knn_models())


@feature("`KNNClassifier`, 100 texts one by one", "scikit-learn")
def one_by_one(sample):
    return [one_at_a_time(model.predict, sample) for model in sample.knn_models]


@feature("`Rocchio`", "scikit-learn and SciPy")
def rocchio(sample):
    def peer():  # NearestCentroid makes the rows dense, so it is slower and soon runs out of memory
        vectorizer, binarizer = tfidf(), preprocessing.LabelBinarizer(sparse_output=True)
        sums = binarizer.fit_transform(sample.labels).T.tocsr() @ vectorizer.fit_transform(sample.texts)
        scores = metrics.pairwise.cosine_similarity(vectorizer.transform(sample.new), sums)
        return binarizer.classes_[scores.argmax(axis=1)]

    return *fit_and_predict(sample, tk.Rocchio(**JOBS)), peer


def bayes(kind, sample):
    peer = make_pipeline(CountVectorizer(stop_words="english"), naive_bayes.MultinomialNB())
    return fit_and_predict(sample, kind(**JOBS), peer)


feature("`SimilarityNB`", "`MultinomialNB`")(partial(bayes, tk.SimilarityNB))
feature("`NaiveBayes`", "`MultinomialNB`")(partial(bayes, tk.NaiveBayes))


@feature("`MLkNN`")
def mlknn(sample):
    tags = [{label, guess} for label, guess in zip(sample.labels, sample.guesses, strict=True)]
    return [lambda: tk.MLkNN(**JOBS).fit(sample.texts, tags).predict(sample.new)]


@feature("`KMeans`, one start", "scikit-learn")
def kmeans(sample):
    """Both start from the same rows, and stop when the labels do or after 100 iterations."""
    seeds = np.flatnonzero([len(text) > 40 for text in sample.texts])[:N_CLUSTERS]

    def peer():
        rows = rows32().fit_transform(sample.texts)
        return cluster.KMeans(N_CLUSTERS, init=rows[seeds].toarray(), max_iter=100, tol=0).fit(rows)

    return partial(tk.KMeans(N_CLUSTERS, init=seeds, **JOBS).fit, sample.texts), peer


@feature("`Agglomerative`", "fastcluster", most=20_000)
def agglomerative(sample):
    def peer():
        distances = metrics.pairwise.cosine_distances(rows32().fit_transform(sample.texts))
        return fastcluster.linkage(squareform(distances, checks=False), "average", preserve_input=False)

    return partial(tk.Agglomerative(N_CLUSTERS, **JOBS).fit, sample.texts), peer


@feature("`DBSCAN`", "scikit-learn", peer_most=20_000)
def dbscan(sample):
    peer = make_pipeline(rows32(), cluster.DBSCAN(EPS, metric="cosine"))  # with n_jobs=2 it is slower
    return partial(tk.DBSCAN(EPS, **JOBS).fit, sample.texts), partial(peer.fit, sample.texts)


for model, most in [
    (tk.MVSC(N_CLUSTERS, **JOBS), np.inf),
    (tk.SNN(**JOBS), np.inf),
    (tk.SHC(**JOBS), 20_000),
    (tk.Consensus(N_CLUSTERS, **JOBS), np.inf),
]:
    feature(f"`{type(model).__name__}`", most=most)(lambda sample, m=model: [partial(m.fit, sample.texts)])

for name, most in [("suffix-tree", np.inf), ("phrase", 20_000)]:
    feature(f"`nearest`, {name}", most=most)(
        lambda sample, name=name: [partial(tk.nearest, sample.texts, measure=name, **JOBS)]
    )


@feature("`cluster_similarity`", "`silhouette_score`", peer_most=20_000)
def cohesion(sample):
    def peer():
        return metrics.silhouette_score(rows32().fit_transform(sample.texts), sample.labels, metric="cosine")

    return partial(tk.cluster_similarity, sample.texts, sample.labels, **JOBS), peer


@feature("`clustering_scores`", "scikit-learn's NMI")
def clustering_scores(sample):
    scorers = tk.clustering_scores, metrics.normalized_mutual_info_score
    return [partial(scorer, sample.labels, sample.guesses) for scorer in scorers]


@feature("`classification_scores`", "scikit-learn's F1")
def classification_scores(sample):
    scorers = tk.classification_scores, partial(metrics.f1_score, average="macro")
    return [partial(scorer, sample.labels, sample.guesses) for scorer in scorers]


@feature("`save` and `load`, k-NN", "joblib")
def save_and_load(sample):
    def round_trip(save, load, model):
        with tempfile.TemporaryDirectory() as folder:
            save(model, Path(folder, "model"))
            load(Path(folder, "model"))

    ours, peer = sample.knn_models
    return partial(round_trip, tk.save, tk.load, ours), partial(round_trip, joblib.dump, joblib.load, peer)


def seconds(call, again_below):
    """The best of as many runs as fit in half a second; of at least two if the first is quick enough."""
    first = fastest(call, 1)
    repeats = max(min(30, int(0.5 / first)), first < again_below)
    return min(first, fastest(call, repeats)) if repeats else first


def cell(sample, calls, most, peer_most):
    if sample.size > most[sample.length]:
        return "–"
    ours, *peers = calls(sample)
    taken = seconds(ours, again_below=4)  # a first run may compile
    if not peers or sample.size > peer_most[sample.length]:
        return f"{taken:.2g}{' †' * bool(peers)}"
    return f"{taken:.2g} ({min(seconds(peer, again_below=0.5) for peer in peers) / taken:.1f}x)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run the features whose names hold one of these")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--lengths", nargs="+", choices=["short", "long"], default=["short", "long"])
    parser.add_argument("--corpus", default="reddit-selfposts", help="short texts are its first lines")
    arguments = parser.parse_args()
    logging.getLogger("textkin").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "The number of unique classes")
    table = pl.read_parquet(DATA / f"{arguments.corpus}.parquet").sample(fraction=1, shuffle=True, seed=0)
    samples = [Sample(table, length, size) for length in arguments.lengths for size in arguments.sizes]
    print_header("Feature", "Peer", *(f"{sample.size:,} {sample.length}" for sample in samples))
    for name, (peer, *job) in FEATURES.items():
        if any(word.lower() in name.lower() for word in arguments.words or [""]):
            print_row(name, peer, *(cell(sample, *job) for sample in samples))


if __name__ == "__main__":
    with threadpool_limits(THREADS):
        main()
