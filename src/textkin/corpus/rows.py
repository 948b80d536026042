"""Delimited text as frames of cells, a block at a time.

polars reads well-formed blocks of large files. It rejects or alters stray quotes, so all other blocks go
through `split_rows`, which gives the same cells for well-formed input.
"""

import logging
import re
from collections.abc import Callable, Iterator
from typing import IO

import polars as pl

from textkin.corpus import raw
from textkin.corpus.formulas import unguarded
from textkin.corpus.header import is_blank
from textkin.corpus.layout import Layout, NumberedRow
from textkin.corpus.limits import check_table
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import line_block, size_of
from textkin.errors import InputError

log = logging.getLogger("textkin")

NO_SEPARATOR = "\ud800"  # Decoded text never holds a surrogate.
_LARGE_BYTES = 1_000_000
_HEADER_BYTES = 4096


class RowReader:
    """Gives the data rows as frames with the columns of `layout`, and reports the rows that do not fit."""

    def __init__(self, layout: Layout, separator: str, multiline: bool) -> None:
        self.layout, self.separator, self.multiline = layout, separator, multiline
        self.row_break: re.Pattern[str] | None = None
        if multiline and layout.width > 1:
            self.row_break, self.fewest_breaks = _row_break(layout, separator)
        self.long_lines: list[int] = []
        self.n_rows, self.has_short_rows, self.has_regular_rows = 0, False, False

    def frames(self, file: IO[bytes], first_line: int, spool: Spool) -> Iterator[pl.DataFrame]:
        size, line, data = size_of(file), 1, b""
        # polars is called less often with large blocks, where memory allows them.
        n_bytes = raw.BLOCK_BYTES * (1 if spool.spills else 4)
        while block := line_block(file, max(n_bytes if line >= first_line else _HEADER_BYTES, len(data))):
            data, is_last = data + block, file.tell() >= size
            if size > _LARGE_BYTES and line >= first_line and (self.multiline or b'"' not in data):
                end = len(data) if is_last else _end_outside_quotes(data)
                if end and (frame := self._read_tidy(data[:end])) is not None:
                    line, data = line + _count(data, b"\n", end), data[end:]
                    self.has_regular_rows = True
                    yield self._finished(frame)
                    continue
            text = data.decode(errors="replace")
            end = len(text) if is_last or not self.multiline else _end_of_sure_rows(text, self.separator)
            rows = list(split_rows(text[:end], self.separator, self.multiline, line, self._runs_on))
            line, data = next_line(rows[-1]) if rows else line, text[end:].encode()
            check_table(spool.in_memory(self.n_rows, len(rows)), self.layout.width)
            for run in self.layout.sections(row for row in rows if row[0] >= first_line):
                yield self._finished(_unguarded(_without_blank_rows(self._fitted(run))))
        if self.long_lines and (len(self.long_lines) > self.n_rows or not self.has_regular_rows):
            raise InputError(f"line {self.long_lines[0]} does not fit the header: {self._why_long()}")

    def _runs_on(self, quoted: str) -> bool:
        """Whether a quoted cell is really several rows, because a quote left open paired with a later one."""
        n_breaks = quoted.count("\n")
        if not (n_breaks and self.row_break) or quoted.count(self.separator) < n_breaks * (
            self.layout.width - 1
        ):
            return False
        return len(self.row_break.findall(quoted)) == n_breaks >= self.fewest_breaks

    def _finished(self, frame: pl.DataFrame) -> pl.DataFrame:
        self.n_rows += frame.height
        frame.columns = list(map(str, self.layout.columns))
        return frame

    def _read_tidy(self, data: bytes) -> pl.DataFrame | None:
        """The block as polars reads it, unless one of its rows needs a word said about it."""
        frame = _read_well_formed(data, self.separator, len(self.layout.columns))
        if frame is None or self.layout.undecided:
            return None
        # One query finds the few rows that need a closer look.
        first, second = pl.nth(0), pl.nth(min(1, frame.width - 1))
        is_odd = first.fill_null(second).str.contains(rf"^(?:{self.layout.suspect}|\s*$)").fill_null(True)
        is_odd |= second.is_in(self.layout.second_cells) | pl.any_horizontal(pl.all().str.starts_with("'"))
        if self.row_break and b'"' in data:
            is_odd |= pl.any_horizontal(pl.all().str.contains(self.row_break.pattern))
        odd = frame.filter(is_odd).rows()
        cells = [cell for row in odd for cell in row if cell]
        if not all(map(self.layout.is_data, odd)) or any(map(self._runs_on, cells)):
            return None
        if any(map(is_blank, odd)):
            frame = _without_blank_rows(frame)
        if frame.width > 1 and not self.has_short_rows and frame.to_series(-1).has_nulls():
            inside = frame.select(pl.all().str.count_matches(self.separator, literal=True).sum()).row(0)
            n_between = _count(data, self.separator.encode(), len(data)) - sum(inside)
            if n_between < frame.height * (frame.width - 1):
                return None
        return _unguarded(frame) if any(cell[0] == "'" for cell in cells) else frame

    def _fitted(self, rows: list[NumberedRow]) -> pl.DataFrame:
        """Short rows are padded. Surplus cells rejoin the last if that is the text; else the row is reported."""
        width, kept = len(self.layout.columns), []
        for line, row in rows:
            if len(row) == width and self.has_regular_rows:
                kept.append(row)
                continue
            if len(row) < width:
                if not (self.has_short_rows or is_blank(row)):
                    self.has_short_rows = True
                    log.warning(
                        "Rows with too few cells, as on line %d, are blank in the last columns.", line
                    )
                row += [None] * (width - len(row))
            # Separators may trail, but a space after one is a sign of prose.
            if len(row) == width or (
                is_blank(row[width:]) and not _has_spaced_cell(row[self.layout.text + 1 : width])
            ):
                self.has_regular_rows |= not is_blank(row)
            elif self.layout.columns[-1] == self.layout.text:
                row[width - 1] = self.separator.join(cell or "" for cell in row[width - 1 :])
                self.long_lines += [] if self.long_lines else [line]
            else:
                self.layout.skip([(line, row)], self._why_long())
                self.long_lines.append(line)
                continue
            kept.append(row)
        return pl.DataFrame([pl.Series(str(at), [row[at] for row in kept], pl.String) for at in range(width)])

    def _why_long(self) -> str:
        width = len(self.layout.columns)
        return f"it has more than {width} cells; put quotes around text that holds {self.separator!r}"


def _unguarded(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(list(map(unguarded, frame)))


def _has_spaced_cell(cells: list[str | None]) -> bool:
    return any(cell and cell[0] == " " and not cell.isspace() for cell in cells)


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    first, *others = frame
    keep = first.str.contains(r"\S").fill_null(False)
    if not others:  # A lone "" is how a one-column table writes an empty document.
        keep |= first == ""
    for column in others:
        if not keep.all():
            keep |= column.str.contains(r"\S").fill_null(False)
    return frame if keep.all(ignore_nulls=False) else frame.filter(keep)


def _row_break(layout: Layout, separator: str) -> tuple[re.Pattern[str], int]:
    """Matches where one row ends and the next begins: the last column's value, a line break, the first's.

    With it comes the number of such breaks that prose is unlikely to have.
    """
    mark = re.escape(separator)

    def like(values: list[str]) -> str | None:
        forms = {re.sub(r"\d+", "[0-9]+", re.escape(value)) for value in values}
        are_few = 0 < len(forms) <= max(5, len(values) // 4) and max(map(len, values)) <= 40
        return f"(?:{'|'.join(sorted(forms))})" if are_few else None

    has_first, has_last = layout.text > 0, layout.text < layout.width - 1
    first, last = has_first and like(layout.values[0]), has_last and like(layout.values[-1])
    # One known side will do, and the first rows may not show every label.
    cell = rf"[^\s{mark}][^\r\n{mark}]*"
    end = f"{mark}(?:{cell})?" if first else f"{mark}{last or cell}"
    start = f"{first or (f'(?:{cell})?' if last else cell)}{mark}[^ ]"
    if layout.width == 2:  # Prose has a space after a separator, or digits around it as in 1,000.
        end, start = rf"[^0-9\n]{end}", start.replace("[^ ]", r"[^\s0-9]")
    return re.compile(end * has_last + r"\r?\n" + start * has_first), 1 if first or last else 2


def next_line(row: NumberedRow) -> int:
    return row[0] + sum(cell.count("\n") for cell in row[1] if cell) + 1


def split_rows(
    text: str,
    separator: str,
    multiline: bool = True,
    line: int = 1,
    runs_on: Callable[[str], bool] | None = None,
) -> Iterator[NumberedRow]:
    """Each row's first line number and cells. An empty cell without quotes is None.

    A cell is quoted only if its closing quote ends it, and not if it `runs_on`. Any other quote is text.
    """
    mark = re.escape(separator)
    inside = '[^"]' if multiline else rf'[^"\r\n{mark}]'
    cell = re.compile(rf'(?: *+"((?:{inside}++|"")*+)" *+|([^\r\n{mark}]*+))({mark}|\r\n|\n|\r|\Z)')
    bare_cell = re.compile(rf"([^\r\n{mark}]*+)({mark}|\r\n|\n|\r)")
    row: list[str | None] = []
    first_line, matches = line, cell.finditer(text)
    while match := next(matches, None):
        quoted, bare, end = match.groups()
        if quoted and "\n" in quoted and runs_on and runs_on(quoted):
            log.warning("Took the quote on line %d as text, since it would swallow the rows after it.", line)
            match = next(bare_cell.finditer(text, match.start()))
            quoted, (bare, end), matches = None, match.groups(), cell.finditer(text, match.end())
        if quoted is None:
            row.append(bare or None)
        else:
            row.append(quoted.replace('""', '"'))
            line += quoted.count("\n")
        if end != separator:
            if end or row != [None]:
                yield first_line, row
            row = []
            first_line = line = line + 1


def _end_of_sure_rows(text: str, separator: str) -> int:
    """Where the first row starts whose last quote may be closed further on in the file."""
    mark, opened = re.escape(separator), ' *+"(?:[^"]++|"")*+'
    cell = rf'(?>{opened}" *+(?=[\r\n{mark}])|(?!{opened}\Z)[^\r\n{mark}]*+)'
    end = 0
    row = re.compile(rf"{cell}(?:{mark}{cell})*+(?:\r\n|\n|\r)")
    while match := row.match(text, end):
        end = match.end()
    return end


def _end_outside_quotes(data: bytes) -> int:
    """The end of the last line with an even number of quotes before it."""
    end, is_open = len(data), _count(data, b'"', len(data)) % 2
    while is_open:
        start = data.rfind(b"\n", 0, end - 1) + 1
        end, is_open = start, is_open ^ data.count(b'"', start, end) % 2
    return end


def _count(data: bytes, byte: bytes, end: int) -> int:
    """Several times faster than `bytes.count`."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(data, np.uint8, end) == ord(byte)))


def _read_well_formed(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """All rows as polars reads them, or None unless every quote is in its proper place."""
    import numpy as np

    if separator == NO_SEPARATOR:
        separator = "\x1f"  # One column, unless the text holds this.
    # Our own header fixes the width, and keeps polars from taking a block's first bytes for a signature.
    data = separator.join(f'"{position}"' for position in range(width)).encode() + b"\n" + data
    codes = np.frombuffer(data, np.uint8)
    step = 1 << 18  # Blocks that stay in cache.
    quotes = np.concatenate(
        [np.flatnonzero(codes[at : at + step] == 34) + at for at in range(0, len(codes), step)]
    )
    # An opening quote follows a boundary and a closing one precedes it; a doubled quote is one of each.
    beside = codes.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    if len(quotes) % 2 or not np.isin(beside, list(f'"\r\n{separator}'.encode())).all():
        return None
    if b"\r" in data:
        returns = np.flatnonzero(codes == 13)
        lone = returns[codes.take(returns + 1, mode="clip") != 10]
        if (quotes.searchsorted(lone) % 2 == 0).any():  # polars ends no row at a carriage return alone.
            return None
    try:
        return pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
