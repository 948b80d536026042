"""Each vector measure written out from its definition, one pair of dense rows at a time."""

import numpy as np
from scipy.spatial import distance

WORKED = np.array([[2, 1, 0, 3, 0], [1, 1, 2, 0, 0], [4, 0, 1, 1, 0], [0, 0, 0, 2, 5]], dtype=float)
WORKED_QUERY = np.array([[1.0, 0, 0, 1, 1]])
DISTANCES = {"euclidean", "manhattan", "jensen-shannon", "huang-kl"}


def ratio(top, bottom):
    return top / bottom if bottom else 0.0


def cosine(a, b, train=None):
    return ratio(a @ b, np.linalg.norm(a) * np.linalg.norm(b))


def pearson(a, b, train):
    return np.corrcoef(a, b)[0, 1] if np.ptp(a) and np.ptp(b) else 0.0


def jensen_shannon(a, b, train):
    return np.nan_to_num(distance.jensenshannon(a, b, 2) ** 2) if a.any() and b.any() else 1.0


def huang_kl(a, b, train):
    total = 0.0
    for x, y in zip(a, b, strict=True):
        if x + y:
            w = x / (x + y) * x + y / (x + y) * y
            total += sum(v / (x + y) * v * np.log(v / w) for v in (x, y) if v)
    return total


def frequencies(train):
    return np.maximum((train > 0).sum(axis=0), 1)


def it_sim(a, b, train):
    if not (a.any() and b.any()):
        return 0.0
    u, v = (np.log(len(train) / frequencies(train)) * row / row.sum() for row in (a, b))
    return ratio(2 * np.minimum(u, v).sum(), u.sum() + v.sum())


def pairwise_adaptive(a, b, train, n_terms=50):
    chosen = [j for row in (a, b) for j in np.argsort(-row, kind="stable")[:n_terms] if row[j]]
    union = sorted(set(chosen))
    return cosine(a[union], b[union])


def smtp(a, b, train, penalty=1.0):
    if not (a.any() and b.any()):
        return 0.0
    scores = []
    for x, y, column in zip(a, b, train.T, strict=True):
        if x * y > 0:
            seen = column[column > 0]
            flat = len(set(seen)) < 2
            scores.append(
                (1 + (np.isclose(x, y, 1e-9, 0) if flat else np.exp(-(((x - y) / seen.std()) ** 2)))) / 2
            )
        elif x or y:
            scores.append(-penalty)
    return (np.mean(scores) + penalty) / (1 + penalty)


def bm25(a, b, train):
    df = frequencies(train)
    idf = np.log(1 + (len(train) - df + 0.5) / (df + 0.5))
    return a @ (idf * b * 2.2 / (b + 1.2 * (0.25 + 0.75 * b.sum() / train.sum(axis=1).mean())))


FORMULAS = {
    "euclidean": lambda a, b, train: distance.euclidean(a, b),
    "manhattan": lambda a, b, train: distance.cityblock(a, b),
    "cosine": cosine,
    "jaccard": lambda a, b, train: ratio(((a > 0) & (b > 0)).sum(), ((a > 0) | (b > 0)).sum()),
    "tanimoto": lambda a, b, train: ratio(a @ b, a @ a + b @ b - a @ b),
    "dice": lambda a, b, train: ratio(2 * a @ b, a @ a + b @ b),
    "pearson": pearson,
    "fuzzy": lambda a, b, train: ratio(np.minimum(a, b).sum(), np.maximum(a, b).sum()),
    "jensen-shannon": jensen_shannon,
    "it-sim": it_sim,
    "pairwise-adaptive": pairwise_adaptive,
    "smtp": smtp,
    "bm25": bm25,
    "huang-kl": huang_kl,
}


def literal(name, queries, corpus, **settings):
    return np.array([[FORMULAS[name](a, b, corpus, **settings) for b in corpus] for a in queries])


def matches(name, scores, queries, corpus):
    """Which pairs may be neighbours at all."""
    if name in ("euclidean", "manhattan"):
        return np.ones(scores.shape, bool)
    return np.outer(queries.any(axis=1), corpus.any(axis=1)) & (name in DISTANCES or np.abs(scores) > 1e-12)


def ranked(scores, allowed, k, is_distance):
    indices, best = np.full((len(scores), k), -1), np.full((len(scores), k), np.nan)
    for q, row in enumerate(scores):
        order = [
            j for j in np.argsort(row.round(11) * (1 if is_distance else -1), kind="stable") if allowed[q, j]
        ]
        indices[q, : len(order[:k])], best[q, : len(order[:k])] = order[:k], row[order[:k]]
    return indices, best


def random_counts(seed, n_docs=40, n_terms=30, density=0.2):
    """Skewed counts with empty rows, copies and many ties."""
    rng = np.random.default_rng(seed)
    chance = np.minimum(1, density * 4 / np.sqrt(np.arange(1, n_terms + 1)) * 0.7)
    counts = rng.geometric(0.6, (n_docs, n_terms)) * (rng.random((n_docs, n_terms)) < chance)
    counts[rng.integers(n_docs, size=2)] = 0
    counts[rng.integers(n_docs, size=4)] = counts[rng.integers(n_docs)]
    return counts.astype(float)


def unmet_checks(estimator):
    """scikit-learn's checks that an estimator is not meant to pass, each with the reason."""
    unmet = {}
    if estimator.__sklearn_tags__().input_tags.positive_only:
        unmet["check_class_weight_classifiers"] = "it passes negative values, whatever the tags say"
    if type(estimator).__name__ != "NaiveBayes":
        reason = "a repeated row fills two places among neighbours, is one copy, or moves a solver's path"
        unmet |= {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    return unmet
