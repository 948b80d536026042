"""`Points` whose rows are on the workers. The calling process holds only a few numbers per document."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.distributed.documents import DocumentParts, spread, stack
from textkin.distributed.terms import fit_terms
from textkin.distributed.workers import Future, Workers
from textkin.engine.centres import CentreTable, RunningSums, closest_centres, precision
from textkin.engine.groups import group_members, group_sizes, group_sums
from textkin.engine.rows import Rows, with_values
from textkin.engine.tiles import aligned_zeros
from textkin.errors import InputError
from textkin.measures.base import Measure
from textkin.measures.centres import Centres
from textkin.measures.fitting import representation_for
from textkin.measures.lookup import get_measure
from textkin.measures.space import Points, Space
from textkin.text.model import TermModel

_WITH_INDEX = 3  # prepared rows and an index take about twice the features' room
_MOST_TABLES = 4  # the scheduler keeps each change since the last whole table, to survive a lost worker


class Part(Points):
    """Some rows, on a worker. Their space has no vocabulary, so that they travel light."""

    def __sizeof__(self) -> int:
        """Dask goes by this when it chooses what to move and what to spill."""
        return _WITH_INDEX * (self.features.data.nbytes + self.features.indices.nbytes)

    def __getitem__(self, rows: slice | np.ndarray) -> Part:
        return Part(self.space, self.features[rows])


@dataclass(eq=False)
class SpreadPoints(Points):
    """What k-means asks of `Points`. `features` lists futures of `Part`s."""

    workers: Workers
    places: list[np.ndarray]
    """For each part, the numbers of its rows, ascending."""

    def __len__(self) -> int:
        return sum(map(len, self.places))

    def __getitem__(self, rows: slice | np.ndarray) -> SpreadPoints:
        owners, offsets = (column[rows] for column in self._addresses)
        members = zip(self.features, group_members(owners, len(self.features)), strict=True)
        used = [(part, places) for part, places in members if len(places)]
        parts = [self.workers.submit(Part.__getitem__, part, offsets[places]) for part, places in used]
        return SpreadPoints(self.space, parts, self.workers, [places for _, places in used])

    @cached_property
    def _addresses(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's part, and its number within that."""
        owners, offsets = np.empty((2, len(self)), np.int32)
        for number, places in enumerate(self.places):
            owners[places], offsets[places] = number, np.arange(len(places))
        return owners, offsets

    def _map(self, work: Callable[..., Any], *common: Any, columns: Any = ()) -> Iterator[Future]:
        """`work(part, *common, *its share of each column)` for each part."""
        for part, places in zip(self.features, self.places, strict=True):
            yield self.workers.submit(work, part, *common, *(column[places] for column in columns))

    def _gather(self, futures: Iterator[Future]) -> Any:
        """From each part's array, or tuple of arrays, to the whole one's."""
        whole: list[np.ndarray] = []
        for places, found in zip(self.places, self.workers.results(futures), strict=True):
            arrays = found if isinstance(found, tuple) else (found,)
            whole = whole or [np.empty((len(self), *array.shape[1:]), array.dtype) for array in arrays]
            for target, array in zip(whole, arrays, strict=True):
                target[places] = array
        return tuple(whole) if isinstance(found, tuple) else whole[0]

    @cached_property
    def blank(self) -> np.ndarray:
        return self._gather(self._map(lambda part: part.blank))

    @cached_property
    def _fits_float32(self) -> bool:
        if not self.measure.sums_terms:
            return True
        return all(self.workers.results(self._map(lambda part: part.rows.fits_float32)))

    def rowwise(self, work: Callable[..., Any], *columns: np.ndarray) -> Any:
        shared = self.workers.share(work)
        return self._gather(self._map(_in_precision, self._fits_float32, shared, columns=columns))

    def block(self, queries: Points | None = None) -> np.ndarray:
        assert isinstance(queries, SpreadPoints)
        asked = self.workers.submit(_join, np.concatenate(queries.places).argsort(), *queries.features)
        return np.ascontiguousarray(self._gather(self._map(lambda part, asked: part.block(asked).T, asked)).T)

    def centres(self, labels: np.ndarray, k: int) -> Centres:
        return self._centres_in(self.space, labels, k)

    def _centres_in(self, space: Space, labels: np.ndarray, k: int) -> Centres:
        parts = list(self._map(_sum_groups, k, columns=[labels]))
        both = self.workers.result(self.workers.combine(lambda *sums: sum(sums[1:], sums[0]), parts))
        sums, counts = with_values(both, both.data.real.copy()), both.data.imag.copy()
        return space.measure.centres_from_sums(space, sums, counts, group_sizes(labels, k))

    def reassigner(self, k: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        measure: Any = self.measure
        space = replace(self.space, representation=None)
        if not measure.is_dot_product:
            return lambda labels: self.rowwise(self._centres_in(space, labels, k).closest)
        no_rows = Points(space, sp.csr_array((0, space.n_features))).rows
        dtype = precision(measure.formula, no_rows._replace(fits_float32=self._fits_float32))
        sums, current = RunningSums(no_rows, space.n_features, k, dtype), np.full(len(self), -1)
        on_workers = _SharedTable(self.workers)

        def reassign(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            # Running sums round differently in another order, and one close call can change the clusters.
            # So the rows that move, which soon are few, come here and are added as on one machine.
            moves, changed = labels != current, np.zeros(space.n_features, bool)
            movers = self._map(_rows_where, columns=[moves])
            for places, rows in zip(self.places, self.workers.results(movers), strict=True):
                moved = places[moves[places]]
                sums.move(rows, current[moved], labels[moved])
                changed[rows.terms] = True
            current[:] = labels
            closest = on_workers.update(measure.table_of_means(sums, labels), np.flatnonzero(changed))
            return self._gather(self._map(_in_precision, self._fits_float32, closest))

        return reassign


@dataclass(eq=False)
class _SharedTable:
    """The workers' copy of a table of centres. Only the terms that changed are sent."""

    workers: Workers
    closest: Future = None
    n_sent: int = 0

    def update(self, table: CentreTable, terms: np.ndarray) -> Future:
        """The future of a function from a `Part` to its closest centres."""
        n_terms, self.n_sent = len(table.values), self.n_sent + len(terms)
        if self.n_sent > _MOST_TABLES * n_terms:
            self.closest, terms, self.n_sent = None, np.arange(n_terms), n_terms
        changes = table._replace(values=table.values[terms, : len(table.stats)])
        self.closest = self.workers.submit(_updated, self.closest, table.values.shape, terms, changes)
        return self.closest


def _updated(
    closest: Any, shape: tuple[int, int], terms: np.ndarray, changes: CentreTable
) -> Callable[[Part], Any]:
    values = aligned_zeros(shape, changes.values.dtype)
    if closest is not None:
        values[:] = closest.args[0].values
    values[terms, : len(changes.stats)] = changes.values
    return partial(_closest, changes._replace(values=values))


def fit_spread(
    workers: Workers, docs: Any, measure: Any, vectorizer: Any, n_jobs: int | None
) -> SpreadPoints:
    """`fit_points` on the workers."""
    measure = copy.copy(get_measure(measure))
    if type(measure).learn is not Measure.learn or not measure.takes_rows:
        raise InputError(
            f"{measure} cannot run on a cluster: it is not fitted from tallies of terms. Use a measure "
            "on terms, such as cosine, or one machine"
        )
    docs = spread(workers, docs, measure.read_matrix)
    model = representation_for(measure, docs.n_columns is None, vectorizer, n_jobs)
    if model is None:
        features, n_features = docs.parts, docs.n_columns
    elif isinstance(model, TermModel):
        model = fit_terms(docs, model)
        features = list(docs.map(lambda texts, model: model.transform(texts), workers.share(model)))
        n_features = len(model.terms)
    else:
        culprit = measure if vectorizer is None else type(vectorizer).__name__
        raise InputError(
            f"{culprit} cannot run on a cluster, as only the vocabulary of a textkin.Vectorizer can be "
            "merged from parts; use that, or one machine"
        )

    def total(tally: Callable[[Any], tuple[Any, ...]], combine: Any = np.add) -> tuple[Any, ...]:
        def merge(*tallies: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple(reduce(combine, items) for items in zip(*tallies, strict=True))

        shared = workers.share(tally)
        tallies = [workers.submit(lambda tally, rows: tally(rows), shared, rows) for rows in features]
        return workers.result(workers.combine(merge, tallies))

    space = Space(measure, model, model is not None, n_features, measure.learn_from(total), n_jobs)
    light = workers.share(replace(space, representation=None))
    parts = [workers.submit(Part, light, rows) for rows in features]
    return SpreadPoints(space, parts, workers, [np.arange(*span) for span in docs.spans])


def encode_queries(corpus: SpreadPoints, queries: DocumentParts) -> Iterator[Future]:
    """A `Part` for each part of the queries, with their unseen terms."""

    def encode(docs: Any, space: Space) -> Part:
        return Part(replace(space, representation=None), space.encode(docs, keep_unseen=True).features)

    return queries.map(encode, corpus.workers.share(corpus.space))


def require_summed_centres(measure: Any) -> None:
    measure = get_measure(measure)
    measure.require_distance("KMeans")
    if not measure.has_summed_centres:
        raise InputError(
            f"k-means under {measure} cannot run on a cluster: its centres cannot be merged from each "
            "part's sums. Use another measure, such as cosine, or one machine"
        )


def _in_precision(part: Part, fits_float32: bool, work: Callable[..., Any], *columns: np.ndarray) -> Any:
    """If any row needs float64, one machine uses it for all."""
    if not fits_float32 and part.rows.fits_float32:
        rows, part = part.as_queries, Part(part.space, part.features)
        part.as_queries = rows._replace(fits_float32=False)
    return work(part, *columns)


def _rows_where(part: Part, wanted: np.ndarray) -> Rows:
    """Not a lambda: pickling one that names a module takes longer than the rest of a task."""
    return part[np.flatnonzero(wanted)].rows


def _closest(table: CentreTable, part: Part) -> tuple[np.ndarray, np.ndarray]:
    return closest_centres(part.space.vector_measure.formula, part.rows, table, 1)


def _join(order: np.ndarray, *parts: Part) -> Part:
    return Part(parts[0].space, stack(part.features for part in parts)[order])


def _sum_groups(part: Part, k: int, labels: np.ndarray) -> sp.csr_array:
    """The counts are the imaginary part, so that both add up over the same entries."""
    sums, counts = group_sums(part.measure.averaged(part), labels, k)
    return with_values(sums, sums.data + 1j * counts)
