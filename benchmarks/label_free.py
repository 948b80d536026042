"""Which label-free score best tracks NMI across measures under k-means? python benchmarks/label_free.py"""

from collections import defaultdict

import numpy as np
import polars as pl
from common import DATA
from scipy.stats import spearmanr
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.metrics import silhouette_score

import textkin as tk
from textkin.evaluate.label_free import N_NEIGHBORS, agreement, as_links
from textkin.measures.fitting import fit_points
from textkin.text.model import TermModel

TEXTS = ["r8", "r52", "webkb", "20ng", "bbc", "banking77", "thucnews-titles", "reddit-selfposts"]
COUNTS = ["classic", "hitech", "re0", "tr41", "wap", "k1b", "la1"]
MEASURES = [
    *["cosine", "dice", "euclidean", "fuzzy", "it-sim", "jaccard", "jensen-shannon", "manhattan"],
    *["pairwise-adaptive", "pearson", "smtp", "tanimoto"],
]
SAMPLE, SEEDS, STARTS = 1000, (1,), 2
CHOSEN = "neighbour agreement, one graph"


def sample(corpus, seed):
    """Term counts and classes of random non-empty documents."""
    if corpus in COUNTS:
        docs, classes = load_svmlight_file(DATA / "cluto" / f"{corpus}.svmlight.gz", zero_based=True)
    else:
        docs, classes = pl.read_parquet(DATA / f"{corpus}.parquet")["text", "label"].to_numpy().T
    rows = np.random.default_rng(seed).permutation(len(classes))[:SAMPLE]
    counts = (
        docs[rows] if corpus in COUNTS else TermModel("tf", None, "auto", "auto").fit_transform(docs[rows])
    )
    filled = np.diff(counts.indptr) > 0
    return counts[filled][:, np.unique(counts.indices)], classes[rows][filled]


def own_scores(points, labels, other_seed):
    """The candidates that judge a clustering under the measure that made it."""
    measure, block = points.measure, points.block()
    distances = np.maximum(measure.to_distance(block), 0) * (1 - np.eye(len(block)))
    found = tk.cluster_similarity(points, labels)
    gap = found.within[found.sizes > 1].mean() - found.matrix[np.triu_indices(len(found.sizes), 1)].mean()
    pairs = found.sizes * (found.sizes - 1)
    return {
        "silhouette": silhouette_score(distances, labels, metric="precomputed"),
        "standardised ICS - ECS": measure.closeness(gap) / block[np.triu_indices(len(block), 1)].std(),
        "histogram ratio": np.average(tk.similarity_histograms(points, labels).ratios, weights=pairs),
        "stability across seeds": nmi(labels, other_seed),
        "neighbour agreement, own graph": agreement(as_links(points.nearest(k=N_NEIGHBORS).indices), labels),
    }


def trial(corpus, seed):
    """Each measure's NMI, and each candidate's score for each measure."""
    counts, classes = sample(corpus, seed)
    k, labelings, scores = len(set(classes)), [], defaultdict(list)
    for measure in map(tk.measures.get_measure, MEASURES):
        points = fit_points(counts, measure, TermModel(measure.weighting, measure.norm))
        runs = [tk.KMeans(k, n_init=STARTS, random_state=s).fit_predict(points) for s in (seed, seed + 100)]
        labelings.append(runs[0])
        for name, score in own_scores(points, *runs).items():
            scores[name].append(score)
    consensus = tk.consensus_labels(labelings, k)
    scores["agreement with the consensus"] = [nmi(consensus, labels) for labels in labelings]
    scores[CHOSEN] = tk.neighbor_agreement(counts, labelings)
    return np.array([nmi(classes, labels) for labels in labelings]), scores


def main():
    results, cosine_losses = defaultdict(list), []
    print("| Corpus | Rank correlation | NMI lost by the top pick | NMI lost by cosine |\n|---|--:|--:|--:|")
    for corpus in TEXTS + COUNTS:
        trials = [trial(corpus, seed) for seed in SEEDS]
        for name in trials[0][1]:
            rounds = [(spearmanr(t, s[name])[0], t.max() - t[np.argmax(s[name])]) for t, s in trials]
            results[name].append(np.mean(rounds, axis=0))
        cosine_losses.append(np.mean([t.max() - t[MEASURES.index("cosine")] for t, _ in trials]))
        correlation, loss = results[CHOSEN][-1]
        print(f"| {corpus} | {correlation:.2f} | {loss:.3f} | {cosine_losses[-1]:.3f} |", flush=True)
    print("\n| Score | Mean rank correlation | Lowest | Mean NMI lost by the top pick |\n|---|--:|--:|--:|")
    for name, rows in sorted(results.items(), key=lambda item: -np.mean(item[1], axis=0)[0]):
        correlations, losses = np.transpose(rows)
        print(f"| {name} | {correlations.mean():.2f} | {correlations.min():.2f} | {losses.mean():.3f} |")
    print(f"| always cosine | | | {np.mean(cosine_losses):.3f} |")


if __name__ == "__main__":
    main()
