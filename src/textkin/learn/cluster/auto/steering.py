"""Which documents a person's words ask for, and which clusters the known topics do not account for."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from textkin.engine.rows import inverse, with_values
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.representation import Representation

_TELLING_TERMS = 20
_LEAST_SURPLUS = 0.45  # the part of a new topic's use of its terms that the known topics do not predict
_LUCK = 1.5  # more over the root of its size, since a small cluster gathers round any term that is new
_CLAIM_RATIO = 2
_ROUNDS, _ALL_MENTIONS = 2, 0.1
_WORD_WEIGHT = 3  # about what a topic's best terms have already


def are_new(rows: sp.csr_array, found: np.ndarray, places: np.ndarray, shares: sp.csr_array) -> np.ndarray:
    """Whether each found cluster is told from the others mostly by terms that the known topics lack.

    `places` has each row's known topic, and `shares` their terms' shares. A piece of a known topic is not
    new, nor is one that has grown: over the whole corpus, its terms are as common as that topic predicts.
    """
    rows = abs(rows)
    totals, sizes = assign.sums(rows, found), np.bincount(found)
    observed = totals.sum(axis=0)
    expected = np.bincount(places, rows.sum(axis=1), shares.shape[0]) @ shares
    is_new = np.zeros(len(sizes), bool)
    for label, (start, stop) in enumerate(pairwise(totals.indptr)):
        terms, inside = totals.indices[start:stop], totals.data[start:stop]
        excess = (inside * (inside / observed[terms] - sizes[label] / len(found))).clip(min=0)
        telling = np.argsort(-excess, kind="stable")[:_TELLING_TERMS]
        surplus = ((observed - expected)[terms[telling]] / inside[telling]).clip(-1, 1)
        least = _LEAST_SURPLUS + _LUCK / np.sqrt(sizes[label])
        is_new[label] = excess[telling] @ surplus > least * excess[telling].sum()
    return is_new


def mentions(rows: sp.csr_array, phrases: sp.csr_array) -> np.ndarray:
    """Each row's weight for the phrases of which it has every term. A phrase is a row of counts."""
    terms = with_values(phrases, np.ones(phrases.nnz))
    used = np.unique(terms.indices)
    terms, rows = terms[:, used], rows[:, used]
    held = sp.coo_array(with_values(rows, np.ones(rows.nnz)) @ terms.T)
    held.data = (held.data == np.diff(terms.indptr)[held.col]).astype(float)
    return (rows @ terms.T * held).sum(axis=1)


def claims(wanted: list[np.ndarray], places: np.ndarray, k: int) -> np.ndarray:
    """For each of k clusters, which entry of `wanted`, from `mentions`, describes it; or -1."""
    sizes, lifts = np.bincount(places, minlength=k), np.zeros((len(wanted) + 1, k))
    for lift, weights in zip(lifts[1:], wanted, strict=True):
        inside = np.bincount(places, weights, k)
        rates, elsewhere = inside * inverse(sizes), (inside.sum() - inside) * inverse(len(places) - sizes)
        stands_out = (rates > _CLAIM_RATIO * elsewhere) & (2 * rates >= rates.max())
        lift[stands_out] = rates[stands_out] / weights.mean()
    return lifts.argmax(axis=0) - 1


def carve(
    rows: sp.csr_array,
    weights: sp.csr_array,
    wanted: list[np.ndarray],
    phrases: list[sp.csr_array],
    representation: Representation,
    n_jobs: int | None,
) -> sp.csr_array:
    """Weights for a topic for each entry of `wanted`, which compete with those of the existing topics.

    A topic is first learned from all the documents that mention its words. It is learned again from those
    that it won, with half the weight on the ones that mention them. The words themselves count extra.
    """
    k, seeds = weights.shape[0], sp.vstack([sp.csr_array(one[None]) for one in wanted], "csr")
    corpus = assign.sums(rows, np.zeros(rows.shape[0], np.int64))
    words = sp.csr_array(
        sp.vstack([sp.csr_array(assign.scaled(one, 1).max(axis=0)[None]) for one in phrases])
    )
    words.resize(len(wanted), rows.shape[1])
    members = seeds = assign.scaled(seeds, 1)
    for _ in range(_ROUNDS):
        totals = assign.scaled(members @ rows, 1)  # too light to change the background, which is `corpus`
        totals.sort_indices()
        added = representation.weights(sp.vstack([totals, corpus], "csr"))[: len(wanted)]
        added = added + _WORD_WEIGHT * words * (added > 0)
        added = assign.compact(added, added)
        won = assign.best_clusters(rows, sp.vstack([weights, added], "csr"), n_jobs) - k
        taken = np.flatnonzero(won >= 0)
        own = sp.csr_array((np.ones(len(taken)), (won[taken], taken)), seeds.shape)
        members = assign.scaled(own, 1) + assign.scaled(own * seeds, 1) + _ALL_MENTIONS * seeds
    return added
