"""CSV, TSV, label-TAB-text and a document per line.

polars reads large well-formed files. It rejects or alters stray quotes, so all other files go through
`split_rows`, which gives the same cells for well-formed input.
"""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl

from textkin.corpus.cells import wordiness
from textkin.corpus.header import SAMPLE_ROWS, Row, find_header, is_blank, known_names, name_columns
from textkin.corpus.limits import TABLE_COLUMNS, check_table
from textkin.corpus.names import TEXT_NAMES, name_key
from textkin.corpus.raw import utf8_text
from textkin.corpus.table import Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\ud800"  # Decoded text never holds a surrogate.
_SAMPLE_BYTES = 2_000_000
_LARGE_BYTES = 1_000_000

NumberedRow = tuple[int, list[str | None]]


def read_lines(data: bytes) -> Table:
    lines = [line for line in utf8_text(data).split("\n") if line.strip()]
    return Table(pl.DataFrame({"text": lines}, schema={"text": pl.String}))


def read_delimited(data: bytes, wanted: Sequence[str], is_table: bool) -> Table:
    """Read UTF-8. Unless its name says that it `is_table`, the file may hold a document per line."""
    separator: str | None
    if declared := re.match(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])', data):
        separator, data = declared[1].decode(), data[declared.end() :]
    else:
        separator = _find_separator(_head(data), wanted, is_table)
    if separator is None and not is_table:
        first = _head(data).lstrip().partition("\n")[0]
        if name_key(first) not in (*TEXT_NAMES, *map(name_key, wanted)):
            log.info("Reading a document per line.")
            return read_lines(data)
    separator = separator or _NO_SEPARATOR
    multiline = not (separator == "\t" and _every_line_is_a_row(data))

    sample = _sample(_head(data), separator, multiline)
    if not sample:
        raise InputError("it is empty")
    position = find_header([row for _, row in sample], wanted)
    header = None if position is None else sample[position][1]
    width = len(header) if header else Counter(len(row) for _, row in sample).most_common(1)[0][0]
    if position:
        log.info("Took line %d as the header and left out what is above it.", sample[position][0])

    titles = _title_rows(sample) if position is None else []
    skipped: Skipped = [(f"line {line}", "it looks like a title") for line, _ in titles]
    start = position or len(titles)

    frame = None
    if len(data) > _LARGE_BYTES and not start and (multiline or b'"' not in data):
        frame = _read_well_formed(data, separator, width)
    if frame is None:
        first_line = sample[start][0]
        rows = [
            row
            for row in split_rows(data.decode(errors="replace"), separator, multiline)
            if row[0] >= first_line
        ]
        frame = _fit_rows(rows, separator, width, skipped)
    frame = _without_blank_rows(frame)
    if header is not None:
        frame = _without_header_rows(frame, skipped)
    return Table(name_columns(frame, header, wanted), skipped)


def read_more_rows(header: bytes, names: list[str], rows: bytes) -> Table | None:
    """A part of a file, or None unless it is well formed and the line `header` spells just these names."""
    spelled = header.replace(b'"', b"").rstrip(b"\r")
    separator = next((mark for mark in _SEPARATORS if mark.join(names).encode() == spelled), None)
    data = header + b"\n" + rows
    if separator is None or len(names) == 1 or (separator == "\t" and b'"' in data):
        return None
    if (frame := _read_well_formed(data, separator, len(names))) is None:
        return None
    skipped: Skipped = []
    frame = _without_header_rows(_without_blank_rows(frame), skipped)
    frame.columns = names
    return Table(frame, skipped)


def split_rows(text: str, separator: str, multiline: bool = True) -> Iterator[NumberedRow]:
    """Each row's first line number and cells. An empty cell without quotes is None.

    A cell is quoted only if its closing quote ends it, so a stray quote is text and swallows nothing.
    """
    mark = re.escape(separator)
    inside = '[^"]' if multiline else rf'[^"\r\n{mark}]'
    cell = re.compile(rf'(?: *+"((?:{inside}++|"")*+)" *+|([^\r\n{mark}]*+))({mark}|\r\n|\n|\r|\Z)')
    row: list[str | None] = []
    first_line = line = 1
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


def _title_rows(sample: list[NumberedRow]) -> list[NumberedRow]:
    """Lone cells that a blank line parts from a table with no header."""
    for position, (line, row) in enumerate(sample):
        if not is_blank(row[1:]):
            return sample[:position] if position and line > sample[position - 1][0] + 1 else []
    return []


def _head(data: bytes) -> str:
    """The start of the file. A quoted cell that is cut short gets its closing quote."""
    head = data[:_SAMPLE_BYTES].decode(errors="ignore")
    return head + '"' if len(data) > _SAMPLE_BYTES and head.count('"') % 2 else head


def _sample(head: str, separator: str, multiline: bool = True) -> list[NumberedRow]:
    rows = split_rows(head, separator, multiline)
    return list(islice((row for row in rows if not is_blank(row[1])), SAMPLE_ROWS))


def _find_separator(head: str, wanted: Sequence[str], is_table: bool) -> str | None:
    """The separator that gives known column names, or else rows of one width. None means one column."""
    best, best_score = None, (0, 0.0, False)
    for separator in _SEPARATORS:
        rows = [row for _, row in _sample(head, separator)] if separator in head else []
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        width, count = widths.most_common(1)[0]
        if width > TABLE_COLUMNS and not is_table:
            continue
        check_table(len(rows), width)
        share = count / len(rows)
        position = find_header(rows, wanted)
        header = [] if position is None else rows[position]
        if len(header) == 1:
            continue
        known = known_names(header, wanted)
        # Commas and semicolons in prose are followed by a space.
        spaced = sum((row[1] or "").startswith(" ") for row in rows if len(row) > 1)
        is_prose = separator in ",;" and spaced > widths.total() / 2
        if known >= 2 or (known and is_table and not (is_prose and share < 0.9)):
            fits = True
        elif separator == "\t":
            fits = sum(len(row) > 1 and bool(row[0]) for row in rows) > (0.5 if is_table else 0.8) * len(rows)
        elif is_table:
            fits = (len(header) == width or (share > 0.8 and len(rows[0]) > 1)) and (
                share > 0.9 or not is_prose
            )
        else:
            fits = len(header) == width and share > 0.9 and not is_prose
        score = (known, share, separator == "\t" or not is_prose)
        if fits and score > best_score:
            best, best_score = separator, score
    return best


def _every_line_is_a_row(data: bytes) -> bool:
    """Whether all lines have as many tabs, in which case quotes on different lines are no pair."""
    counts = (line.count(b"\t") for line in io.BytesIO(data) if not line.isspace())
    first = next((count for count in counts if count), 0)
    return b"\n" in data.rstrip() and all(count == first for count in counts)


def _read_well_formed(data: bytes, separator: str, width: int) -> pl.DataFrame | None:
    """All rows as polars reads them, or None unless every quote is in its proper place."""
    import numpy as np

    if separator == _NO_SEPARATOR:
        return None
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
        frame = pl.read_csv(data, has_header=False, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return frame if frame.width == width else None


def _fit_rows(rows: list[NumberedRow], separator: str, width: int, skipped: Skipped) -> pl.DataFrame:
    """Pad short rows. Surplus cells rejoin the last column if it is the text; else the row is reported."""
    check_table(len(rows), width)
    long = {line for line, row in rows if not is_blank(row[width:])}
    if long:
        regular = _frame([row for line, row in rows if line not in long], width)
        letters = [wordiness(column) for column in regular]
        if regular.height > 1 and letters[-1] == max(letters):
            for line, row in rows:
                if line in long:
                    row[width - 1 :] = [separator.join(cell or "" for cell in row[width - 1 :])]
        else:
            reason = f"it has more than {width} cells; put quotes around text that holds {separator!r}"
            if 2 * len(long) >= len(rows):
                raise InputError(f"line {min(long)} does not fit the header: {reason}")
            skipped += [(f"line {line}", reason) for line in sorted(long)]
            return regular
    return _frame([row for _, row in rows], width)


def _frame(rows: Sequence[Row], width: int) -> pl.DataFrame:
    columns = ([row[position] if position < len(row) else None for row in rows] for position in range(width))
    return pl.DataFrame(
        [pl.Series(str(position), cells, pl.String) for position, cells in enumerate(columns)]
    )


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    keep = pl.any_horizontal(pl.all().str.contains(r"\S"))
    if frame.width == 1:  # A lone "" is how a one-column table writes an empty document.
        keep |= pl.first() == ""
    return frame.filter(keep)


def _without_header_rows(frame: pl.DataFrame, skipped: Skipped) -> pl.DataFrame:
    """Drop the first row, and its repeats in files that were joined end to end."""
    header, frame = frame.row(0), frame.slice(1)
    if frame.width == 1:
        return frame
    same = (pl.nth(position).eq_missing(name) for position, name in enumerate(header))
    repeats = frame.select(pl.all_horizontal(same)).to_series()
    skipped += [(f"row {row + 1}", "it repeats the header") for row in repeats.arg_true()]
    return frame.filter(~repeats)
