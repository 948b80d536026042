"""CSV, TSV, label-TAB-text and a document per line."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import polars as pl

from textkin.corpus.cells import wordiness
from textkin.corpus.header import SAMPLE_ROWS, find_header, is_blank, known_names, name_columns
from textkin.corpus.limits import TABLE_COLUMNS, check_table
from textkin.corpus.names import TEXT_NAMES, name_key
from textkin.corpus.pieces import Pieces, Spool
from textkin.corpus.raw import line_blocks, peek, utf8_text
from textkin.corpus.rows import LONG, NO_SEPARATOR, NumberedRow, row_frames, split_rows
from textkin.corpus.table import Request, Skipped, Table
from textkin.errors import InputError

log = logging.getLogger("textkin")

_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 2_000_000


def read_lines(file: IO[bytes], spool: Spool) -> Table:
    blocks = (list(filter(str.strip, utf8_text(block).split("\n"))) for block in line_blocks(file))
    return Table(spool.store(pl.DataFrame({"text": lines}, {"text": pl.String}) for lines in blocks))


def read_delimited(file: IO[bytes], request: Request, is_table: bool) -> Table:
    """Read UTF-8. Unless its name says that it `is_table`, the file may hold a document per line."""
    wanted, spool = request.columns, request.spool
    if declared := re.match(rb'"?sep=([\t -~])"?[,;\t]*(?=[\r\n])', peek(file, TABLE_COLUMNS)):
        file.seek(declared.end())
    head = _head(peek(file, _SAMPLE_BYTES + 1))
    separator = declared[1].decode() if declared else _find_separator(head, wanted, is_table)
    if separator is None and not is_table:
        first = head.lstrip().partition("\n")[0]
        if name_key(first) not in (*TEXT_NAMES, *map(name_key, wanted)):
            log.info("Reading a document per line.")
            return read_lines(file, spool)
    separator = separator or NO_SEPARATOR
    multiline = not (separator == "\t" and "\n" in head.rstrip() and _every_line_is_a_row(file))

    sample = _sample(head, separator, multiline)
    if not sample:
        raise InputError("it is empty")
    position = find_header([row for _, row in sample], wanted)
    header = None if position is None else sample[position][1]
    width = len(header) if header else Counter(len(row) for _, row in sample).most_common(1)[0][0]
    if position:
        log.info("Took line %d as the header and left out what is above it.", sample[position][0])

    titles = _title_rows(sample) if position is None else []
    skipped: Skipped = [(f"line {line}", "it looks like a title") for line, _ in titles]
    first_line = sample[position or len(titles)][0]
    frames: Iterable[pl.DataFrame]
    frames = map(_without_blank_rows, row_frames(file, separator, multiline, width, first_line, spool))
    if header is not None:
        frames = _without_header_rows(frames, skipped)
    rows = _settle_long_rows(spool.store(frames), header is not None, separator, skipped)
    return Table(name_columns(rows, header, wanted), skipped)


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
    # A joined file's byte-order mark would fill a blank name, and its header would win over the first.
    rows = split_rows(head.replace("\n\ufeff", "\n"), separator, multiline)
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


def _every_line_is_a_row(file: IO[bytes]) -> bool:
    """Whether all lines have as many tabs, in which case quotes on different lines are no pair."""
    start = file.tell()
    counts = (line.count(b"\t") for line in file if not line.isspace())
    first = next((count for count in counts if count), 0)
    are_alike = all(count == first for count in counts)
    file.seek(start)
    return are_alike


def _settle_long_rows(rows: Pieces, has_header: bool, separator: str, skipped: Skipped) -> Pieces:
    """Surplus cells stay in the last column if it is the text; else their rows are reported."""
    if n_long := sum(frame[LONG].count() for frame in rows):
        regular = rows.spool.store(frame.filter(frame[LONG].is_null()) for frame in rows)
        letters = [wordiness(column) for column in regular.sample().drop(LONG)]
        if regular.height + has_header <= 1 or letters[-1] < max(letters):
            lines = [line for frame in rows for line in frame[LONG].drop_nulls()]
            reason = f"it has more than {len(letters)} cells; put quotes around text that holds {separator!r}"
            if 2 * n_long >= rows.height + has_header:
                raise InputError(f"line {lines[0]} does not fit the header: {reason}")
            skipped += [(f"line {line}", reason) for line in lines]
            rows = regular
    return rows.map(lambda frame: pl.DataFrame(frame.get_columns()[:-1]))


def _without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    *cells, _ = frame
    keep = cells[0].str.contains(r"\S").fill_null(False)
    if len(cells) == 1:  # A lone "" is how a one-column table writes an empty document.
        keep |= cells[0] == ""
    for column in cells[1:]:
        if not keep.all():
            keep |= column.str.contains(r"\S").fill_null(False)
    return frame if keep.all(ignore_nulls=False) else frame.filter(keep)


def _without_header_rows(frames: Iterable[pl.DataFrame], skipped: Skipped) -> Iterator[pl.DataFrame]:
    """Drop the first row, and its repeats in files that were joined end to end."""
    header, n_rows = None, 0
    for frame in frames:
        if header is None and frame.height:
            header, frame = frame.row(0)[:-1], frame.slice(1)
        first, n_rows = n_rows + 1, n_rows + frame.height
        if header and len(header) > 1 and frame.to_series(1).eq_missing(header[1]).any():
            # A later file may start with a byte-order mark, which makes its first cell's quotes text.
            name = header[0] or ""
            starts = pl.nth(0).fill_null("").is_in([name, f"\ufeff{name}", f'\ufeff"{name}"'])
            same = (pl.nth(position).eq_missing(header[position]) for position in range(1, len(header)))
            repeats = frame.select(pl.all_horizontal(starts, *same)).to_series()
            skipped += [(f"row {first + row}", "it repeats the header") for row in repeats.arg_true()]
            frame = frame.filter(~repeats)
        yield frame
