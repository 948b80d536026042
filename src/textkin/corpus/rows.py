"""Delimited text as frames of cells, a block at a time.

polars reads well-formed blocks of large files. It rejects or alters stray quotes, so all other blocks go
through `split_rows`, which gives the same cells for well-formed input.
"""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from textkin.corpus import raw
from textkin.corpus.header import is_blank
from textkin.corpus.limits import check_table
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import line_block, size_of

NO_SEPARATOR = "\ud800"  # Decoded text never holds a surrogate.
LONG = "long"
_LARGE_BYTES = 1_000_000

NumberedRow = tuple[int, list[str | None]]


def row_frames(
    file: IO[bytes], separator: str, multiline: bool, width: int, first_line: int, spool: Spool
) -> Iterator[pl.DataFrame]:
    """The rows from `first_line` on, in columns "0", "1", ..., with short rows padded.

    Surplus cells rejoin the last one, and the column LONG has the line numbers of such rows.
    """
    size, line, n_rows, data = size_of(file), 1, 0, b""
    while block := line_block(file, max(raw.BLOCK_BYTES, len(data))):
        data, is_last = data + block, file.tell() >= size
        frame = None
        if size > _LARGE_BYTES and line >= first_line and (multiline or b'"' not in data):
            end = len(data) if is_last else _end_outside_quotes(data)
            frame = _read_well_formed(data[:end], separator, width) if end else None
        if frame is not None:
            yield frame.with_columns(pl.lit(None, pl.Int64).alias(LONG))
            line, n_rows, data = line + _count(data, b"\n", end), n_rows + frame.height, data[end:]
            continue
        text = data.decode(errors="replace")
        end = len(text) if is_last or not multiline else _end_of_sure_rows(text, separator)
        rows, data = list(split_rows(text[:end], separator, multiline, line)), text[end:].encode()
        if rows:
            line = rows[-1][0] + sum(cell.count("\n") for cell in rows[-1][1] if cell) + 1
        check_table(spool.in_memory(n_rows, len(rows)), width)
        n_rows += len(rows)
        yield _fitted([row for row in rows if row[0] >= first_line], separator, width)


def split_rows(text: str, separator: str, multiline: bool = True, line: int = 1) -> Iterator[NumberedRow]:
    """Each row's first line number and cells. An empty cell without quotes is None.

    A cell is quoted only if its closing quote ends it, so a stray quote is text and swallows nothing.
    """
    mark = re.escape(separator)
    inside = '[^"]' if multiline else rf'[^"\r\n{mark}]'
    cell = re.compile(rf'(?: *+"((?:{inside}++|"")*+)" *+|([^\r\n{mark}]*+))({mark}|\r\n|\n|\r|\Z)')
    row: list[str | None] = []
    first_line = line
    for match in cell.finditer(text):
        quoted, bare, end = match.groups()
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


def _fitted(rows: list[NumberedRow], separator: str, width: int) -> pl.DataFrame:
    long: list[int | None] = [None] * len(rows)
    for position, (line, row) in enumerate(rows):
        if len(row) < width:
            row += [None] * (width - len(row))
        elif len(row) > width and not is_blank(row[width:]):
            row[width - 1 :] = [separator.join(cell or "" for cell in row[width - 1 :])]
            long[position] = line
    columns = [pl.Series(str(at), [row[at] for _, row in rows], pl.String) for at in range(width)]
    return pl.DataFrame([*columns, pl.Series(LONG, long, pl.Int64)])
