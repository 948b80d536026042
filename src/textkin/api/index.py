"""`Index`."""

import json
import logging
import os
import sqlite3
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self, Unpack

import numpy as np
import polars as pl
import Stemmer

from textkin.corpus import Corpus, Data, read
from textkin.corpus.cells import as_text, cell_text, column_of
from textkin.corpus.destination import PathLike
from textkin.corpus.names import find_column, listing, name_key
from textkin.corpus.sources import Reading
from textkin.errors import InputError, option
from textkin.measures.base import Measure
from textkin.measures.lookup import get_measure
from textkin.measures.term_vectors import TermVectors
from textkin.runtime.settings import check_whole
from textkin.runtime.threads import run_blocks, spans, thread_count
from textkin.search.matches import Matches
from textkin.search.segment_search import MOST_SCORED, SegmentSearch, is_on_counts, no_matches
from textkin.search.segments import MOST_DOCUMENTS, Segment, compacted
from textkin.store.index_file import FORMAT, Document, IndexFile, text_hash, vector_records
from textkin.text import spelling
from textkin.text.detection import language_sample
from textkin.text.inputs import as_texts
from textkin.text.language import WordRules, WordSettings
from textkin.text.spans import Spans

log = logging.getLogger("textkin")

type Where = Mapping[str, Any] | None
"""For each column, the value that a document must have, or a list of values of which it must have one."""

_REFIT_RATIO = 1.25


@dataclass
class _Settings:
    named_language: str | None = None
    ignore: list[str] = field(default_factory=list)
    language: str | None = None
    words_version: str = ""
    text_columns: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    n_added: int = 0
    n_blanked: int = 0
    n_changes: int = 0

    @property
    def rules(self) -> WordRules:
        return WordRules.of_language(self.language, self.ignore)


def _words_version() -> str:
    return f"{spelling.VERSION} {Stemmer.version()}"


class Index:
    """A collection on disk that can be searched, added to and removed from. A missing file is created.

    It stands wherever `similar`, `dedupe` and `match` search a collection. Threads and processes may read it
    while one writes. `language` and `ignore` are remembered; other values than before index every text again.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        language: str | None = None,
        ignore: str | Sequence[str] = (),
        jobs: int | None = None,
    ) -> None:
        thread_count(jobs)
        words, self.path, self._jobs = WordSettings(language, ignore), os.path.expanduser(path), jobs
        self._file = IndexFile(self.path)
        weakref.finalize(self, self._file.close)
        self._state: tuple[str, _Settings, SegmentSearch] | None = None
        self._ids: weakref.WeakKeyDictionary[SegmentSearch, list[str]] = weakref.WeakKeyDictionary()
        self._vectors: dict[str, tuple[int, np.ndarray]] = {}
        with self._file.reading():
            now = self._settings()
        wanted = words.language or now.named_language, list(words.ignore) or now.ignore, _words_version()
        if wanted != (now.named_language, now.ignore, now.words_version):
            with self._file.writing():
                now = self._settings()
                now.named_language, now.ignore, now.words_version = wanted
                self._change(now, np.empty(0, np.int64), [], afresh=True)

    def __len__(self) -> int:
        with self._file.reading():
            return len(self._current()[1].numbers)

    def add(
        self,
        data: Data,
        *,
        columns: str | Sequence[str] = (),
        keep_columns: bool = False,
        **reading: Unpack[Reading],
    ) -> pl.DataFrame:
        """Add documents. One with a known id replaces the old. Returns `id, replaced` for each.

        Without an id column, an id is a hash of the text. `columns`, or with `keep_columns` all of them, are
        kept for `where` and for results; those kept before are kept again.
        """
        with self._file.reading():
            corpus = _read_like_before(data, reading, self._settings().text_columns)
        if corpus.texts is None:
            raise InputError("an index takes texts, not a matrix")
        ids = (
            corpus.ids
            if corpus.id_column
            else [f"{text_hash(text) % 2**64:016x}" for text in map(str, corpus.texts)]
        )
        present = [
            name for name in corpus.columns.columns if name not in (*corpus.text_columns, corpus.id_column)
        ]
        named = [
            find_column(corpus.columns.columns, name)
            for name in ([columns] if isinstance(columns, str) else columns)
        ]
        with self._file.writing():
            settings = self._settings()
            before = {name_key(name): name for name in settings.columns}
            kept = dict.fromkeys(
                [*(name for name in present if keep_columns or name_key(name) in before), *named]
            )
            cells = pl.DataFrame(
                [_plain(corpus.columns[name]).alias(before.get(name_key(name), name)) for name in kept]
            )
            settings.columns = list(dict.fromkeys([*settings.columns, *cells.columns]))
            settings.text_columns = settings.text_columns or corpus.text_columns
            documents = list(
                {
                    one.id: one
                    for one in map(Document, ids, corpus.texts, cells.to_dicts() or [{}] * len(ids))
                }.values()
            )
            known = self._file.numbers_of(ids) if settings.n_added else {}
            self._change(settings, np.array(sorted(known.values()), np.int64), documents)
        if known:
            self._erase(settings)
        if repeats := len(ids) - len(documents):
            log.warning("With no id column, equal texts are one document: %d rows repeat another.", repeats)
        log.info("Added %s and replaced %s.", f"{len(documents) - len(known):,}", f"{len(known):,}")
        return pl.DataFrame({"id": ids}).with_columns(replaced=pl.col("id").is_in(list(known)))

    def remove(self, ids: str | int | Iterable[str | int]) -> int:
        """Remove documents, and erase their text from the disk. Returns how many there were."""
        given = [ids] if isinstance(ids, str | int) else ids
        wanted = list(dict.fromkeys((cell_text(id) or "").strip() for id in given))
        with self._file.writing():
            settings, known = self._settings(), self._file.numbers_of(wanted)
            if known:
                self._change(settings, np.array(sorted(known.values()), np.int64), [])
        self._erase(settings)  # also what a killed process left
        if unknown := [id for id in wanted if id not in known]:
            log.warning("Not in the index: %s.", listing(unknown, 5))
        return len(known)

    def info(self) -> dict[str, Any]:
        """`documents`, `language`, `ignore`, `text_columns`, `columns`, `bytes` and the file's `format`."""
        with self._file.reading():
            settings, search = self._current()
        return {
            "documents": len(search.numbers),
            **{name: getattr(settings, name) for name in ("language", "ignore", "text_columns", "columns")},
            "bytes": sum(
                os.path.getsize(path) for path in (self.path, f"{self.path}-wal") if os.path.exists(path)
            ),
            "format": FORMAT.version,
        }

    def read(self, where: Where = None) -> Corpus:
        """The documents in the order in which they were last added, as `tk.read` would give them."""
        with self._file.reading():
            settings, search = self._current()
            allowed = self._allowed(settings, search, where)
            return _as_corpus(
                self._file.documents(search.numbers[slice(None) if allowed is None else allowed]), settings
            )

    def nearest(
        self, query: str, k: int = 10, measure: str | Measure = "bm25", *, where: Where = None
    ) -> list[tuple[str, float]]:
        """The ids and scores of one text's best matches. It spares a server the cost of `similar`'s table."""
        texts, measure, k = as_texts([query]), get_measure(measure), check_whole("k", k)
        with self._file.reading():
            search = self._current()[1]
            if not where and not measure.has_term_vectors and (points := search.loaded(measure)):
                if (ids := self._ids.get(search)) is None:
                    ids = self._ids[search] = self._file.ids()
                rows, scores = points.nearest(points.space.encode(texts, keep_unseen=True), min(k, len(ids)))
                return [
                    (ids[row], score)
                    for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True)
                    if row >= 0
                ]
        matches, documents, _ = self._search(texts, measure, k, None, where)
        pairs = zip(matches.others.tolist(), matches.scores.tolist(), strict=True)
        return [(documents[row].id, score) for row, score in pairs if row >= 0]

    def matches(
        self, texts: list[str], measure: Measure, k: int | None, threshold: float | None, where: Where
    ) -> tuple[Matches, Corpus]:
        """For `similar`: the matches, among just the documents that are some text's match."""
        matches, documents, settings = self._search(texts, measure, k, threshold, where)
        return matches, _as_corpus(documents, settings)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({self.path!r})"

    def _settings(self) -> _Settings:
        try:
            return _Settings(**json.loads(self._file.settings_json()))
        except TypeError, ValueError:
            raise sqlite3.DatabaseError("its settings are damaged") from None

    def _current(self) -> tuple[_Settings, SegmentSearch]:
        """The state that this thread's transaction sees. Every change alters the settings."""
        stamp, state = self._file.settings_json(), self._state
        if state is None or state[0] != stamp:
            settings = self._settings()
            search = SegmentSearch(list(self._file.segments().values()), settings.rules, self._jobs)
            state = self._state = stamp, settings, search
        return state[1:]

    def _change(
        self, settings: _Settings, removed: np.ndarray, added: list[Document], afresh: bool = False
    ) -> None:
        file, first = self._file, settings.n_added
        stored = file.segments()
        file.blank(removed)
        file.append(first, added)
        segments = [
            Segment.joined([one], removed) if np.isin(one.numbers, removed).any() else one
            for one in stored.values()
        ]
        numbers, texts = first + np.arange(len(added)), [document.text for document in added]

        # The language is that of a fresh build, so the first few documents do not bind the rest.
        filled = np.concatenate(
            [
                *(one.numbers[one.lengths >= 0] for one in segments),
                numbers[np.fromiter(map(bool, texts), bool)],
            ]
        )
        language = WordSettings(settings.named_language).language_of(
            self._texts(filled[language_sample(len(filled))])
        )
        if afresh or language != settings.language:
            numbers, segments = np.concatenate([*(one.numbers for one in segments), numbers]), []
            file.drop_vectors()
            self._vectors = {}
        settings.language = language
        rules, n_old = settings.rules, len(numbers) - len(texts)
        texts = self._texts(numbers[:n_old]) + texts

        def segment(span: tuple[int, int]) -> Segment:
            return Segment.of_texts(numbers[slice(*span)], texts[slice(*span)], rules, self._jobs)

        segments += run_blocks(segment, spans(len(texts), MOST_DOCUMENTS), self._jobs)
        file.write_segments(stored, compacted(segments))
        settings.n_added, settings.n_blanked = first + len(added), settings.n_blanked + len(removed)
        settings.n_changes += 1
        file.write_settings(asdict(settings))

    def _erase(self, settings: _Settings) -> None:
        rewrite = settings.n_blanked > len(self)
        if not self._file.erase_removed(rewrite):
            raise InputError(
                f"the change is stored, but a reader of {self.path} still holds the old text on the disk; "
                "repeat the change when it has finished"
            )
        if rewrite:
            with self._file.writing():
                self._file.write_settings(asdict(self._settings()) | {"n_blanked": 0})

    def _texts(self, numbers: np.ndarray) -> list[str]:
        return [document.text for document in self._file.documents(numbers)]

    def _allowed(self, settings: _Settings, search: SegmentSearch, where: Where) -> np.ndarray | None:
        allowed = None
        for name, wanted in (where or {}).items():
            if name_key(name) not in map(name_key, settings.columns):
                kept = listing(settings.columns) if settings.columns else "none"
                raise InputError(
                    f"{self.path} keeps no column {name!r}; it keeps {kept}. Add with {option('columns')}"
                )
            values = wanted if isinstance(wanted, list | tuple | set) else [wanted]
            rows = search.numbers.searchsorted(self._file.numbers_where(name, values))
            allowed = rows if allowed is None else np.intersect1d(allowed, rows)
        return allowed

    def _search(
        self, texts: list[str], measure: Measure, k: int | None, threshold: float | None, where: Where
    ) -> tuple[Matches, list[Document], _Settings]:
        if not is_on_counts(measure):
            raise InputError(
                f"an index holds counts of terms, which {measure} does not compare; search its read() or a file"
            )
        vectors_of = self._term_vectors(measure) if measure.has_term_vectors else None
        with self._file.reading():
            settings, search = self._current()
            asked = texts, measure, k, threshold, self._allowed(settings, search, where)
            if not search.segments:
                matches = no_matches(len(texts))
            else:
                matches = (
                    search.rerank(*asked, vectors_of, self._texts) if vectors_of else search.search(*asked)
                )
            rows = np.unique(matches.others[matches.others >= 0])
            documents = self._file.documents(search.numbers[rows])
        return (
            matches._replace(others=np.where(matches.others < 0, -1, rows.searchsorted(matches.others))),
            documents,
            settings,
        )

    def _term_vectors(self, measure: Measure) -> Any:
        """For a large index, a function from terms to their vectors. These are learned on first use, and stored."""
        name = repr(measure)
        with self._file.reading():
            search = self._current()[1]
            if (n_docs := len(search.numbers)) <= MOST_SCORED:
                return None
            found = self._vectors.get(name)
            found = found if _is_fresh(found, n_docs) else self._file.vectors(name)
            if is_stale := not _is_fresh(found, n_docs):
                terms, vectors = search.vocabulary(measure)
                records = np.empty(len(vectors), vector_records(vectors.shape[1]))
                records["hash"], records["vector"] = _hashes(terms), vectors
                found = n_docs, records[records["hash"].argsort()]
        assert found is not None
        if is_stale:
            self._file.offer_vectors(name, *found)
        self._vectors[name], records = found, found[1]

        def vectors_of(terms: Spans) -> TermVectors:
            _, columns, places = np.intersect1d(_hashes(terms), records["hash"], True, return_indices=True)
            return TermVectors(np.sort(columns), records["vector"][places[columns.argsort()]])

        return vectors_of


def _is_fresh(vectors: tuple[int, np.ndarray] | None, n_docs: int) -> bool:
    return vectors is not None and 1 / _REFIT_RATIO < n_docs / vectors[0] < _REFIT_RATIO


def _hashes(terms: Spans) -> np.ndarray:
    return np.fromiter(map(text_hash, terms.strings()), np.int64)


def _read_like_before(data: Data, reading: Reading, text_columns: list[str]) -> Corpus:
    corpus = read(data, **reading)
    has_them = {*map(name_key, text_columns)} <= {*map(name_key, corpus.columns.columns)}
    is_other = list(map(name_key, text_columns)) != list(map(name_key, corpus.text_columns))
    return (
        read(corpus, text_columns)
        if text_columns and has_them and is_other and not reading.get("text")
        else corpus
    )


def _plain(column: pl.Series) -> pl.Series:
    """As JSON can hold it."""
    return (
        column
        if column.dtype.is_integer() or column.dtype.is_float() or column.dtype == pl.Boolean
        else as_text(column)
    )


def _as_corpus(documents: list[Document], settings: _Settings) -> Corpus:
    ids, texts = [one.id for one in documents], [one.text for one in documents]
    text = "text" if len(settings.text_columns) != 1 else settings.text_columns[0]
    columns = {"id": pl.Series(ids, dtype=pl.String), text: pl.Series(texts, dtype=pl.String)}
    columns |= {
        name: column_of([one.cells.get(name) for one in documents])
        for name in settings.columns
        if name not in columns
    }
    return Corpus(ids, texts, None, None, pl.DataFrame(columns), [], [text], None, "id")
