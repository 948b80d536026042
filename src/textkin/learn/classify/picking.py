"""Which documents are worth labelling next."""

import heapq

import numpy as np

from textkin.measures.space import Points

MOST_CANDIDATES = 3000
_MOST_COMPARED = 5000  # labelled rows
_SHARPNESS = 2
_SUSPECT_LEAD = 0.8
_FEWEST_TO_DOUBT = 8  # rows of a class; with fewer, a held-out row is missed for want of examples


def likely_mislabelled(codes: np.ndarray, held_out: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Those of the open rows where another class is far likelier than the label, the likeliest first."""
    leads = held_out.max(axis=1) - held_out[np.arange(len(codes)), codes]
    is_learnable = np.bincount(codes)[codes] >= _FEWEST_TO_DOUBT
    order = np.argsort(-leads, kind="stable")
    return order[(is_open & is_learnable & (leads >= _SUSPECT_LEAD))[order]]


def covering(
    points: Points, candidates: np.ndarray, labelled: np.ndarray, chances: np.ndarray, count: int
) -> list[tuple[int, float]]:
    """`count` of the candidates, best first, each with the share of the candidates that are closest to it.

    This is greedy facility location. A candidate is covered as far as it is like a labelled or a picked row,
    and each pick adds the most cover, weighted by the doubt in `chances`, which may have no class.
    So picks are typical of a doubtful region, and a second one from the same region gains little.
    """
    own, doubt = points[candidates], np.ones(len(candidates), np.float32)
    if chances.size:
        second, first = np.sort(chances[candidates], axis=1)[:, -2:].T
        doubt = (1 - (first - second)).astype(np.float32)
    likeness = (own.block().clip(min=0) ** _SHARPNESS).astype(np.float32)
    covered = np.zeros(len(candidates), np.float32)
    if len(labelled):
        nearest = points[labelled[-_MOST_COMPARED:]].nearest(own, 1).scores[:, 0]
        covered += np.nan_to_num(nearest).clip(min=0) ** _SHARPNESS

    def gain(place: int) -> float:
        return float(np.sum((likeness[place] - covered).clip(min=0) * doubt))

    # A gain only falls as cover grows, so one that still leads when it is brought up to date is the best.
    heap = sorted((-gain(place), place) for place in range(len(candidates)))
    picks: list[int] = []
    closest = np.full(len(candidates), -1)
    while heap and len(picks) < count:
        place = heapq.heappop(heap)[1]
        if heap and (entry := (-gain(place), place)) > heap[0]:
            heapq.heappush(heap, entry)
            continue
        picks.append(place)
        closest[likeness[place] > covered] = place
        np.maximum(covered, likeness[place], out=covered)
    return [(int(candidates[place]), float(np.mean(closest == place))) for place in picks]
