"""`similar`."""

import logging
from collections.abc import Sequence
from typing import Any, Unpack

import polars as pl

from textkin import corpus as tables
from textkin import distributed
from textkin.api.data import Reading, index_in, read_on, require_whole, word_settings, workers_for
from textkin.api.index import Index, Where
from textkin.api.neighbors import nearest
from textkin.api.reference import check_sides, read_reference, with_other_columns
from textkin.corpus import Corpus, Data
from textkin.corpus.destination import PathLike
from textkin.errors import InputError, option
from textkin.measures.base import Measure
from textkin.measures.embedding import Embedding
from textkin.measures.fitting import fit_points
from textkin.measures.lookup import resolve_measure
from textkin.measures.sentence_blend import SentenceBlend
from textkin.runtime.settings import check_number, check_whole
from textkin.search.matches import Matches
from textkin.search.segment_search import is_on_counts
from textkin.text.inputs import as_texts

log = logging.getLogger("textkin")

MOST_PAIRS = 50_000**2
"""Vectors cost time for every pair of documents, and shared words only for the pairs that have them."""
_USUAL_K = 10


def similar(
    data: Data | Index,
    *,
    to: Data | Index | None = None,
    query: str | Sequence[str] | None = None,
    k: int | None = None,
    threshold: float | None = None,
    measure: str | Measure | None = None,
    where: Where = None,
    embed: bool = False,
    embed_model: PathLike | None = None,
    to_text: str | Sequence[str] | None = None,
    to_id: str | None = None,
    to_sheet: str | int | None = None,
    keep_columns: bool = False,
    show_text: bool = False,
    language: str | None = None,
    ignore: str | Sequence[str] = (),
    jobs: int | None = None,
    client: Any = None,
    folder: PathLike | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """The closest documents to each one in `data`, best first: `id, other_id, rank, score`.

    They are looked for in `data` itself, or in `to`. With `query`, one text or several, `data` is searched
    for those, and the table adds `query` and `other_text`; `show_text` adds both texts to any table.
    A document gets its best `k`, which is 10, or with a `threshold` alone every match that reaches it.
    One that matches nothing gets a row with only its id.

    The default `measure` is "learned" within `data`, and "learned-bm25" for `to` and `query`. Past
    MOST_PAIRS pairs of documents their `blend` is 0. `embed` or `embed_model` blends a sentence model in.
    What is searched may be an `Index`, which `where` filters; the default is then "bm25". For a matrix
    it is "cosine".

    `client` does the work on a Dask cluster. Given a `folder`, its workers write the rows there as Parquet
    files, and the table returned has none.
    """
    queries = None if query is None else as_texts([query] if isinstance(query, str) else query)
    if queries == []:
        raise InputError(f"{option('query')} holds no text to search for")
    if to is not None and queries is not None:
        raise InputError(f"{option('to')} and {option('query')} ask for different searches; give one of them")
    check_sides(data, to, to_text, to_id, to_sheet)
    is_default, words = measure is None and not (embed or embed_model), word_settings(language, ignore)
    index, is_within = index_in(data if to is None else to, where, jobs), to is None and queries is None
    if index is not None and words is not None:
        raise InputError(f"an index has its own {option('language')} and {option('ignore')}")
    measure = _choose_measure(
        "bm25" if is_default and index is not None else measure, is_within, embed, embed_model
    )
    k = check_whole("k", k) if k is not None else _USUAL_K if threshold is None else None
    if k is None and client is not None:
        raise InputError(f"on a cluster, give {option('k')} along with {option('threshold')}")

    with workers_for(client, folder, data, to) as workers:
        uses_postings = index is not None and not is_within and workers is None and is_on_counts(measure)
        corpus: Any = (
            None
            if uses_postings and to is None
            else read_on(workers, data, None if to is not None else where, **reading)
        )
        searched = corpus
        if to is not None and not uses_postings:
            searched = read_reference(workers, to, where, to_text, to_id, to_sheet, reading)
        require_whole("keep_columns", keep_columns and workers is not None, folder, corpus, searched)
        ids = corpus.ids if queries is None else _query_ids(len(queries))
        asked = queries or (None if to is None else corpus.docs)
        # A matrix may hold embeddings or other features, which are no counts to learn from.
        if is_default and index is None and getattr(searched, "matrix", None) is not None:
            measure = resolve_measure("cosine")
        if threshold is not None:
            threshold = check_number(f"the threshold for {measure}", threshold, *measure.bounds)
        if is_default and measure.has_term_vectors and len(ids) * len(searched) > MOST_PAIRS:
            advice = f"{option('measure', measure.name)} is slower, and finds related words too"
            measure.set_params(blend=0)
            log.info("With this many documents, only shared words count (%s); %s.", measure, advice)
        elif is_default:
            log.info("Measure: %s.", measure)
        # Vectors that point apart are no match.
        least = 0.0 if threshold is None and measure.has_term_vectors else threshold
        if index is not None and uses_postings:
            matches, searched = index.matches(as_texts(asked), measure, k, least, where)
        elif k is None:
            points = fit_points(searched, measure, words, jobs)
            placed = None if asked is None else points.space.encode(asked, keep_unseen=True)
            matches = Matches.within(points, placed, threshold or 0.0)
        elif folder is not None and workers is not None:
            points = distributed.fit_spread(workers, searched, measure, words, None)
            k = min(k, len(searched))
            return distributed.write_matches(points, asked, ids, searched.ids, k, least, folder)
        else:
            found = nearest(
                searched, asked, min(k, len(searched)), measure, vectorizer=words, n_jobs=jobs, client=workers
            )
            matches = Matches.of(found, measure, least)
        table, others = matches.table(ids, searched.ids), matches.other_rows

    _remark_on_unmatched(table, len(ids), queries is not None, threshold is not None)
    if queries is not None:
        table = table.with_columns(pl.Series("query", queries).gather(matches.queries))
    elif show_text and corpus.texts is not None:
        table = table.with_columns(_texts("text", corpus, pl.Series(matches.queries)))
    is_kept = keep_columns and "text" in searched.text_columns  # and so comes with the other columns
    if (queries is not None or show_text) and searched.texts is not None and not is_kept:
        table = table.with_columns(_texts("other_text", searched, others))
    if not keep_columns:
        return table
    table = table if queries is not None else tables.keep_columns(table, corpus, matches.queries.tolist())
    return with_other_columns(table, searched, others)


def _choose_measure(named: Any, is_within: bool, embed: bool, model: Any) -> Measure:
    measure: Any = resolve_measure(named if named is not None else "learned" if is_within else "learned-bm25")
    if not (embed or model):
        return measure
    if not measure.has_term_vectors:
        raise InputError(
            f"{option('embed', True)} blends a sentence model with learned or learned-bm25, not {measure}; "
            f"for the model alone, use {option('measure', 'embedding')}"
        )
    return SentenceBlend(measure, Embedding(model))


def _query_ids(count: int) -> list[str]:
    return ["query"] if count == 1 else [f"query {number}" for number in range(1, count + 1)]


def _texts(name: str, corpus: Corpus, rows: pl.Series) -> pl.Series:
    assert corpus.texts is not None
    used = rows.drop_nulls().unique().sort()
    texts = pl.Series(name, [str(corpus.texts[row]) for row in used], pl.String)
    return texts.gather(rows.rank("dense") - 1)


def _remark_on_unmatched(table: pl.DataFrame, n_asked: int, is_typed: bool, has_threshold: bool) -> None:
    alone = table["id"].filter(table["other_id"].is_null())
    if has_threshold:
        log.info(
            "With a match that reaches the threshold: %s of %s.", f"{n_asked - len(alone):,}", f"{n_asked:,}"
        )
    elif len(alone) and is_typed:
        who = "the query shares" if n_asked == 1 else f"{', '.join(alone[:5])} share{'s' * (len(alone) == 1)}"
        log.warning("No match: %s no term with any document. Stop words do not count.", who)
    elif len(alone):
        named = ", ".join(alone[:5]) + ", ..." * (len(alone) > 5)
        log.warning("No match for %s of %s, being empty or sharing no term: %s.", len(alone), n_asked, named)
