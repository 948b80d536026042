"""Tables as runs of frames, held in memory or on disk. The readers are the same either way."""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

HELD_BYTES = 8_000_000
_SAMPLE_ROWS = 500
_PARTITION_ROWS = 131_072
_MOST_PARTITIONS = 256


class Spool(ExitStack):
    """A reader's buffer: in memory or, if it `spills`, in temporary files past a few megabytes.

    The files have no name, so nothing stays behind however the process ends.
    """

    def __init__(self, spills: bool = False) -> None:
        super().__init__()
        self.spills = spills
        self.piped: dict[object, IO[bytes]] = {}  # Copies of the sources that can be read only once.
        self._n_bytes = 0

    def file(self, blocks: Iterable[bytes]) -> IO[bytes]:
        """A file of these bytes, at its start. The caller closes it."""
        file: Any = tempfile.SpooledTemporaryFile(HELD_BYTES) if self.spills else io.BytesIO()  # noqa: SIM115
        try:
            for block in blocks:
                _append(file, block)
        except BaseException:
            file.close()
            raise
        file.seek(0)
        return file

    def store(self, frames: Iterable[pl.DataFrame]) -> Pieces:
        loads, height, n_bytes = [], 0, 0
        for frame in frames:
            size = int(frame.estimated_size())
            height, n_bytes = height + frame.height, n_bytes + size
            self._n_bytes += size
            stays = not self.spills or self._n_bytes <= HELD_BYTES or not frame.width
            loads.append(frame.clone if stays else self._spill(frame))
        return Pieces(lambda: (load() for load in loads), height, n_bytes, self)

    def join(self, tables: Sequence[Pieces]) -> Pieces:
        """One after another."""
        height, n_bytes = sum(table.height for table in tables), sum(table.n_bytes for table in tables)
        return Pieces(lambda: chain.from_iterable(tables), height, n_bytes, self)

    def in_memory(self, n_stored: int, n_rows: int) -> int:
        """How many of a table's rows are in memory while `n_rows` more are being read."""
        return n_rows if self.spills else n_stored + n_rows

    @cached_property
    def _frames(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile())

    def _spill(self, frame: pl.DataFrame) -> Callable[[], pl.DataFrame]:
        packed = frame.write_ipc_stream(None).getvalue()
        return partial(self._load, _append(self._frames, packed), len(packed))

    def _load(self, start: int, size: int) -> pl.DataFrame:
        import polars as pl

        self._frames.seek(start)
        return pl.read_ipc_stream(self._frames.read(size))


def _append(file: IO[bytes], data: bytes) -> int:
    start = file.seek(0, io.SEEK_END)
    try:
        file.write(data)
        file.flush()
    except OSError as error:
        cause = f"cannot write to the temporary folder {tempfile.gettempdir()} ({error.strerror})"
        raise OSError(f"{cause}; set TMPDIR to one with more room") from error
    return start


@dataclass(frozen=True)
class Pieces:
    """A table that gives its frames in order, as often as it is asked. There is always at least one."""

    frames: Callable[[], Iterator[pl.DataFrame]]
    height: int
    n_bytes: int
    spool: Spool

    @staticmethod
    def of(table: pl.DataFrame | Pieces) -> Pieces:
        return table if isinstance(table, Pieces) else Spool().store([table])

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.frames()

    def with_starts(self) -> Iterator[tuple[int, pl.DataFrame]]:
        start = 0
        for frame in self:
            yield start, frame
            start += frame.height

    @cached_property
    def schema(self) -> pl.Schema:
        return next(iter(self)).schema

    @property
    def columns(self) -> list[str]:
        return self.schema.names()

    def whole(self) -> pl.DataFrame:
        return _stacked(list(self))

    def head(self, n_rows: int) -> pl.DataFrame:
        return next(iter(self.cut(n_rows)))

    def sample(self) -> pl.DataFrame:
        """Some hundreds of evenly spaced rows."""
        step = self.height // _SAMPLE_ROWS + 1
        return _stacked([frame.gather_every(step, -start % step) for start, frame in self.with_starts()])

    def map(self, change: Callable[[pl.DataFrame], pl.DataFrame]) -> Pieces:
        """`change` keeps the rows, and runs whenever a frame is asked for."""
        return replace(self, frames=lambda: map(change, self))

    def rows_within(self, n_bytes: int, most: int) -> int:
        """How many rows of average size fit, from 1 to `most`."""
        return max(1, min(most, n_bytes * self.height // max(self.n_bytes, 1)))

    def cut(self, n_rows: int) -> Pieces:
        """The same table in frames of `n_rows`, but for the last."""

        def frames() -> Iterator[pl.DataFrame]:
            waiting: list[pl.DataFrame] = []
            n_waiting = 0
            for frame in self:
                waiting.append(frame)
                n_waiting += frame.height
                while n_waiting > n_rows:
                    joined = _stacked(waiting)
                    yield joined[:n_rows]
                    waiting, n_waiting = [joined[n_rows:]], n_waiting - n_rows
            yield _stacked(waiting)

        return replace(self, frames=frames)

    def partition(self, key: pl.Expr) -> list[Pieces]:
        """Tables that each fit in memory, with equal keys in the same one. Their nth frames cover the same rows."""
        n_parts = min(self.height // _PARTITION_ROWS + 1, _MOST_PARTITIONS) if self.spool.spills else 1
        if n_parts == 1:
            return [self]
        parts: list[list[Pieces]] = [[] for _ in range(n_parts)]
        for frame in self.cut(_PARTITION_ROWS):
            numbers = frame.select(key.hash() % n_parts).to_series()
            for number, part in enumerate(parts):
                part.append(self.spool.store([frame.filter(numbers == number)]))
        return list(map(self.spool.join, parts))


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    import polars as pl

    return pl.concat(frames, rechunk=False)
