"""How honest cluster names are: the share of a cluster's documents in which a search finds a phrase of its name.

    python benchmarks/names.py [CORPUS ...]

Each corpus is sampled, and clustered at the picked number and at three times that. Coverage is the mean over the
documents whose clusters are not called mixed. A name misleads if it is not called mixed and covers under 45%.
"""

import re
import sys
from functools import partial

import numpy as np
from common import fastest, print_header, print_row, texts_of

import textkin as tk

CORPORA = "20news-raw 20ng banking77 bbc r8 r52 reddit-selfposts reuters-aptemod thucnews-titles webkb"
MIXED = "mixed: "


def coverage(name, texts):
    """Latin letters must match whole words."""
    phrases = re.sub(r" \(\d+\)$", "", name).removeprefix(MIXED).split(", ")
    pattern = re.compile(f"(?<![a-z])(?:{'|'.join(map(re.escape, phrases))})(?![a-z])")
    return np.mean([pattern.search(" ".join(text.lower().split())) is not None for text in texts])


def judge(names, texts, labels):
    """The coverage, and the shares of documents under misleading names and in mixed clusters."""
    sizes = np.bincount(labels[labels >= 0])
    covered = np.array(
        [
            coverage(name, [texts[row] for row in np.flatnonzero(labels == label)])
            for label, name in enumerate(names)
        ]
    )
    is_mixed = np.array([name.startswith(MIXED) for name in names])
    named = sizes * ~is_mixed
    return (
        covered @ named / max(named.sum(), 1),
        named[covered < 0.45].sum() / sizes.sum(),
        sizes[is_mixed].sum() / sizes.sum(),
    )


def main(corpora):
    print_header("Corpus", "Clusters", "Coverage", "Misleading", "Mixed", "Seconds", "Largest clusters")
    for corpus in corpora:
        texts = texts_of(corpus)
        size = 8_000 if np.mean([len(text) for text in texts]) < 100 else 3_000
        texts = [texts[row] for row in np.sort(np.random.default_rng(0).permutation(len(texts))[:size])]
        picked = tk.AutoClusterer().fit(texts)
        for model in (picked, tk.AutoClusterer(3 * picked.n_clusters_).fit(texts)):
            shares = [f"{share:.0%}" for share in judge(model.names_, texts, model.labels_)]
            seconds = fastest(partial(tk.describe_clusters, texts, model.labels_, scores=model.scores_))
            print_row(corpus, model.n_clusters_, *shares, seconds, "; ".join(model.names_[:3]))


if __name__ == "__main__":
    main(sys.argv[1:] or CORPORA.split())
