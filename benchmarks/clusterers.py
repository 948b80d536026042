"""How each clusterer does untuned, under every vector measure: python benchmarks/clusterers.py"""

import numpy as np
import polars as pl
from common import DATA
from sklearn.metrics import normalized_mutual_info_score

import textkin as tk
from textkin.measures.fitting import fit_points

MEASURES = [
    *["cosine", "dice", "euclidean", "fuzzy", "it-sim", "jaccard", "jensen-shannon", "manhattan"],
    *["pairwise-adaptive", "pearson", "smtp", "tanimoto"],
]
UNTUNED_CORPORA, SAMPLE = ["20ng", "bbc", "banking77", "thucnews-titles"], 600


def main():
    clusterers = [tk.Agglomerative(), tk.DBSCAN(), tk.SNN(), tk.SNN(variant="jarvis-patrick"), tk.SHC()]
    results = {clusterer: [] for clusterer in [*clusterers, tk.Consensus()]}
    for corpus in UNTUNED_CORPORA:
        table = pl.read_parquet(DATA / f"{corpus}.parquet").sample(SAMPLE, seed=0, shuffle=True)
        for name in MEASURES:
            points = fit_points(table["text"], name)
            for clusterer, rows in results.items():
                labels = clusterer.fit_predict(points)
                sizes = np.bincount(labels + 1, minlength=2) / SAMPLE
                nmi = normalized_mutual_info_score(table["label"], labels)
                rows.append([labels.max() + 1, sizes[1:].max(), sizes[0], nmi])
    print("| Untuned | Clusters | Largest cluster | Noise | NMI |\n|---|--:|--:|--:|--:|")
    for clusterer, rows in results.items():
        spreads = zip(np.quantile(rows, [0.5, 0, 1], axis=0).T, [".0f", ".0%", ".0%", ".2f"], strict=True)
        cells = [f"{median:{form}} ({low:{form}} to {high:{form}})" for (median, low, high), form in spreads]
        print(f"| `{clusterer}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
