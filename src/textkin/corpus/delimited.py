"""CSV, TSV, label-TAB-text and a document per line."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import IO

import polars as pl

from textkin.corpus.formulas import unguarded
from textkin.corpus.header import SAMPLE_ROWS, find_header, is_blank, known_names
from textkin.corpus.layout import Layout, NumberedRow
from textkin.corpus.limits import TABLE_COLUMNS, check_table
from textkin.corpus.names import TEXT_NAMES, name_key
from textkin.corpus.pieces import Spool
from textkin.corpus.raw import byte_blocks, line_blocks, peek, utf8_text
from textkin.corpus.rows import NO_SEPARATOR, RowReader, next_line, split_rows
from textkin.corpus.table import Request, Table
from textkin.errors import InputError, option

log = logging.getLogger("textkin")

_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 2_000_000
_QUOTE_EVIDENCE = 100_000
_SWAP = bytes.maketrans(b"'\"", b"\"'")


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
            log.info("Reading a document per line; %s reads a file as one.", option("format", "text"))
            return read_lines(file, spool)
    separator = separator or NO_SEPARATOR
    if _has_single_quotes(head[:_QUOTE_EVIDENCE], separator):
        log.info("Took ' as the quote around cells.")
        swapped = spool.enter_context(spool.file(block.translate(_SWAP) for block in byte_blocks(file)))
        head = _head(peek(swapped, _SAMPLE_BYTES + 1))
        if separator == NO_SEPARATOR:
            separator = _find_separator(head, wanted, is_table) or separator
        table = _read_rows(swapped, head, separator, request)
        table.rows = table.rows.map(_with_quotes_swapped)
        return table
    return _read_rows(file, head, separator, request)


def _read_rows(file: IO[bytes], head: str, separator: str, request: Request) -> Table:
    multiline = not (separator == "\t" and "\n" in head.rstrip() and _every_line_is_a_row(file))
    if not (sample := _sample(head, separator, multiline)):
        raise InputError("it is empty")
    layout = Layout(sample, request.columns, "line")
    first_line = next_line(sample[layout.n_above - 1]) if layout.n_above else 1
    rows = request.spool.store(
        RowReader(layout, separator, multiline).frames(file, first_line, request.spool)
    )
    layout.header = layout.header and unguarded(pl.Series(layout.header, dtype=pl.String)).to_list()
    return layout.table(rows)


def _has_single_quotes(head: str, separator: str) -> bool:
    """Whether taking ' for the quote evens out the rows, or unwraps the header or a whole column."""
    if not re.search(rf"(?m)(?:^|{re.escape(separator)}) *'", head):
        return False
    double, single = (
        [row for _, row in _sample(text, separator)]
        for text in (head, head.translate(str.maketrans("'\"", "\"'")))
    )
    n_rows = min(len(double), len(single))
    uneven = [n_rows - max(Counter(map(len, rows[:n_rows])).values(), default=0) for rows in (double, single)]
    if uneven[0] != uneven[1] or not n_rows:
        return uneven[1] < uneven[0] / 2
    columns = list(zip_longest(*double[1:])) if n_rows > 3 else []
    return any(
        all(re.fullmatch(r"(?s) *'.*' *", cell or "") for cell in cells) for cells in (double[0], *columns)
    )


def _with_quotes_swapped(frame: pl.DataFrame) -> pl.DataFrame:
    swap = {"'": '"', '"': "'"}
    return pl.DataFrame({c.name.translate(str.maketrans(swap)): c.str.replace_many(swap) for c in frame})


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
