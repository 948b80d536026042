"""The page of a clustering."""

from typing import Any

import numpy as np
import polars as pl

from textkin.engine.groups import group_members, group_sizes
from textkin.errors import InputError
from textkin.evaluate.cohesion import cluster_similarity
from textkin.evaluate.histograms import default_threshold, similarity_histograms
from textkin.evaluate.modularity import related_neighbors
from textkin.learn.cluster.auto import assign
from textkin.learn.cluster.auto.clusterer import EnsembleClusterer
from textkin.learn.cluster.auto.themes import FEWEST_DOCUMENTS
from textkin.measures.fitting import fit_points
from textkin.measures.space import Points
from textkin.report import charts, layout
from textkin.report.documents import Documents
from textkin.report.page import render
from textkin.report.pages.anonymous import common_wording
from textkin.report.pages.breakdown import groups_of, trends_of
from textkin.report.pages.shared import fit_call

MOST_DRAWN = 20_000
MOST_CARDS = 300

_N_LINKS, _N_NEIGHBORS, _N_TYPICAL = 15, 6, 3
_FINE_BINS, _MOST_BARS = 400, 20


def cluster_page(
    model: Any,
    docs: Any,
    text: bool,
    command: str | None = None,
    source: str = "",
    breakdown: pl.DataFrame | None = None,
    given_names: dict[int, str] | None = None,
) -> str:
    """`model` is a fitted clusterer whose clusters are named.

    Only the automatic method has a page without the documents, and that page has no map. `given_names`
    are a person's own, and so stay on a page without text.
    """
    command, profiles = command or fit_call(model, "docs"), model.profiles_
    labels, k = model.labels_, len(profiles.names)
    documents = Documents.of(docs, len(labels), text)
    sizes = group_sizes(labels, k)
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    carded = by_size[:MOST_CARDS]
    typical = {label: profiles.typical[label][:_N_TYPICAL] for label in carded.tolist()}
    drawn = _sample(len(labels), [row for rows in typical.values() for row in rows])
    judged = _even_sample(labels) if len(drawn) < len(labels) else drawn
    names, phrases = profiles.names, profiles.key_phrases
    lower = getattr(model, "subtopics_", None)
    subnames = lower.profiles.names if lower else []
    if not documents.with_text and _names_are_words(model):
        texts = [""] * len(judged) if documents.docs is None else documents.take(judged)
        names, phrases = common_wording(names, phrases, texts, labels[judged])
        names = [(given_names or {}).get(label, name) for label, name in enumerate(names)]
        if lower:
            subnames = common_wording(subnames, lower.profiles.key_phrases, texts, lower.labels[judged])[0]
    subtopics = _subtopics(model, subnames) if lower else {}

    points = None if documents.docs is None or not len(carded) else _points(model, documents, drawn)
    map, histograms, tree = None, None, None
    colours = [charts.PALETTE[place % len(charts.PALETTE)] for place in np.argsort(-sizes).argsort()]
    if points is not None:
        map = _map(points, _layout_points(model, documents, drawn), labels[drawn], k) | {
            "names": names,
            "sizes": sizes.tolist(),
        }
        map["ids"], colours = [documents.ids[row] for row in drawn], map["colours"]
        map["texts"], map["cut_at"] = documents.texts(drawn)
        if lower:
            map["subtopics"] = {"labels": lower.labels[drawn].tolist(), "names": subnames}
        threshold = default_threshold(points)
        points = points if judged is drawn else _points(model, documents, judged)
        if points.measure.symmetric:
            histograms = _histograms(points, np.where(np.isin(labels, carded), labels, -1)[judged], threshold)
    if hasattr(model, "linkage_matrix_") and (labels >= 0).sum() > 1:
        tree = charts.tree_top(model.linkage_matrix_, labels, int(np.clip(2 * k, 24, charts.MOST_HEAT_ROWS)))
    cards = [
        {
            "label": label,
            "size": sizes[label],
            "phrases": phrases[label],
            "subtopics": subtopics.get(label, []),
            "typical": [documents.quote(row) | {"place": drawn.searchsorted(row)} for row in rows],
        }
        for label, rows in typical.items()
    ]
    return render(
        "cluster",
        source=source,
        command=command,
        documents=documents,
        names=names,
        colours=colours,
        n_clusters=len(by_size),
        n_outside=int((labels < 0).sum()),
        measure=str(points.measure) if points else "cosine",
        unit="distance" if points and points.measure.is_distance else "similarity",
        map=map,
        cards=cards,
        histograms=histograms,
        cohesion=_cohesion(model, points, labels[judged], by_size, names) if len(carded) else None,
        tree=tree,
        n_subtopics=len(subnames),
        groups=None if breakdown is None else groups_of(breakdown, by_size, text),
        trends=None if breakdown is None else trends_of(breakdown, by_size, text),
    )


def _subtopics(model: Any, names: list[str]) -> dict[int, list[dict[str, Any]]]:
    """Those of each cluster, largest first."""
    lower, found = model.subtopics_, dict[int, list[dict[str, Any]]]()
    sizes, parents = group_sizes(lower.labels, len(names)), model.numbers_[lower.parents].tolist()
    for label in np.argsort(-sizes, kind="stable").tolist():
        found.setdefault(parents[label], []).append(
            {"label": label, "name": names[label], "size": sizes[label]}
        )
    return found


def _names_are_words(model: Any) -> bool:
    return bool(
        model.representation_.terms if isinstance(model, EnsembleClusterer) else model.space_.from_text
    )


def _sample(n: int, wanted: list[int]) -> np.ndarray:
    """Every row or, past MOST_DRAWN, the wanted rows and a random choice of the others."""
    turns = np.random.default_rng(0).random(n)
    turns[wanted] = -1
    return np.sort(np.argsort(turns, kind="stable")[:MOST_DRAWN])


def _even_sample(labels: np.ndarray) -> np.ndarray:
    """MOST_DRAWN rows, taken from each cluster in turn, so that small clusters are whole."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    grouped = shuffled[np.argsort(labels[shuffled], kind="stable")]
    turns = np.arange(len(labels)) - labels[grouped].searchsorted(labels[grouped])
    return np.sort(grouped[np.argsort(turns, kind="stable")[:MOST_DRAWN]])


def _points(model: Any, documents: Documents, drawn: np.ndarray) -> Points:
    if not isinstance(model, EnsembleClusterer):
        return model.space_.encode(documents.take(drawn))
    rows = model.representation_.transform(documents.take(drawn))
    scores = assign.similarities(rows, model.labels_[drawn], model.centres_)
    if not np.allclose(scores, model.scores_[drawn], atol=0.05, equal_nan=True):
        raise InputError(
            "these are not the documents that were fitted; pass the same ones, in the same order"
        )
    return fit_points(rows, "cosine")


def _layout_points(model: Any, documents: Documents, drawn: np.ndarray) -> Points | None:
    """The automatic method's map follows `learned`, which also links documents that share no word."""
    if not isinstance(model, EnsembleClusterer) or len(drawn) < FEWEST_DOCUMENTS:
        return None
    if model.representation_.weighting is None or model.representation_.embedder:
        return None
    return fit_points(model.representation_.count(documents.take(drawn)), "learned", n_jobs=model.n_jobs)


def _map(points: Points, laid_out: Points | None, labels: np.ndarray, k: int) -> dict[str, Any]:
    """The neighbours that a reader is shown are those of `points`, like every score on the page."""
    neighbors, scores = related_neighbors(points, _N_LINKS if laid_out is None else _N_NEIGHBORS)
    links = neighbors if laid_out is None else related_neighbors(laid_out, _N_LINKS).indices
    places = layout.place_documents(links, labels)
    cores = layout.find_cores(places, labels, k)
    shown = zip(neighbors[:, :_N_NEIGHBORS].tolist(), scores[:, :_N_NEIGHBORS].tolist(), strict=True)
    return {
        "places": places.round(4).tolist(),
        "labels": labels.tolist(),
        "cores": cores.round(4).tolist(),
        "colours": layout.pick_colours(cores[:, :2]),
        "neighbours": [
            [(row, float(f"{score:.3g}")) for row, score in zip(*pair, strict=True) if row >= 0]
            for pair in shown
        ],
    }


def _histograms(points: Points, labels: np.ndarray, threshold: float) -> dict[str, Any]:
    """Bars over the range that holds most pairs, since between texts nearly all scores are close together."""
    found = similarity_histograms(points, labels, threshold=threshold, bins=_FINE_BINS)
    shares = found.counts / np.maximum(found.counts.sum(axis=1, keepdims=True), 1)
    mass = shares.sum(axis=0).cumsum()
    ends = [*mass.searchsorted(mass[-1] * np.array([0.02, 0.98])), found.edges.searchsorted(found.threshold)]
    step = next(
        (n for n in (1, 2, 4, 8, 10) if np.ptp(ends) < n * (_MOST_BARS - 1)), _FINE_BINS // _MOST_BARS
    )
    first = min(min(ends) // step * step, _FINE_BINS - step * _MOST_BARS)
    cuts = first + step * np.arange(_MOST_BARS + 1)
    bars = np.add.reduceat(shares, np.r_[0, cuts[1:-1]], axis=1)
    return {
        "edges": found.edges[cuts].tolist(),
        "threshold": found.threshold,
        "bars": {
            label: row for label, row in zip(found.clusters.tolist(), bars.tolist(), strict=True) if any(row)
        },
        "ratios": dict(zip(found.clusters.tolist(), found.ratios.tolist(), strict=True)),
    }


def _cohesion(
    model: Any, points: Points | None, labels: np.ndarray, by_size: np.ndarray, names: list[str]
) -> dict[str, Any]:
    shown = by_size[: charts.MOST_HEAT_ROWS]
    if isinstance(model, EnsembleClusterer):
        # A cluster's mean row is its unit centre times its members' mean cosine to it, so no text is needed.
        members = group_members(model.labels_, len(model.names_))
        lengths = np.array([model.scores_[members[label]].mean() for label in shown])
        matrix = (model.centres_[shown] @ model.centres_[shown].T).toarray() * np.outer(lengths, lengths)
    else:
        found = cluster_similarity(points, np.where(np.isin(labels, shown), labels, -1))
        matrix, shown = found.matrix, found.clusters
    closeness = points.measure.closeness(matrix) if points else matrix
    # A few tight clusters must not wash out the rest.
    low, high = closeness.min(), max(np.quantile(closeness.diagonal(), 0.75), np.quantile(closeness, 0.9))
    shades = ((closeness - low) / (high - low or 1)).clip(0, 1)
    order = charts.alike_together(shades - shades.mean(axis=0) - shades.mean(axis=1, keepdims=True))
    cells, spec = np.ix_(order, order), ".3f" if np.abs(matrix).max() < 10 else ".3g"
    heat = charts.heat_map([names[label] for label in shown[order]], matrix[cells], shades[cells], spec)
    ends = points.measure.closeness(np.array([low, high])) if points else (low, high)
    return {
        "ics": matrix.trace(),
        "ecs": np.triu(matrix, 1).sum(),
        "map": heat._replace(n_left_out=len(by_size) - len(shown)),
        "ends": [format(end, spec) for end in ends],
        "is_exact": isinstance(model, EnsembleClusterer),
    }
