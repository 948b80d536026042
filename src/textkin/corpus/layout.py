"""Which rows of a CSV file or a sheet are data, and under which header each of them stands."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import Any

import polars as pl

from textkin.corpus.cells import cell_text, column_of
from textkin.corpus.header import (
    SAMPLE_ROWS,
    Row,
    find_header,
    is_blank,
    is_code,
    is_header_again,
    name_columns,
)
from textkin.corpus.limits import check_table
from textkin.corpus.names import CONVENTIONAL, distinct, name_key
from textkin.corpus.pieces import Pieces
from textkin.corpus.table import Skipped, Table
from textkin.errors import option

log = logging.getLogger("textkin")

type NumberedRow = tuple[int, list[Any]]

_WORD = r".*[^\W\d_]{3}"
_AMOUNT = re.compile(r"[-+$€£%\d\s.,:]*")
_TOTAL = r"(?i:\s*(?:(?:grand |sub-?)?totals?|totale|totaal|summe|gesamt|итого|合计|合計)[\s\d:]*$)"
_CREDIT = (
    r"(?i:\W*(?:report )?(?:exported|generated|printed|downloaded) (?:by|on|at|from):?"
    r"(?: .{0,40}\d{4}[\d\W]*(?:[ap]m|utc|gmt)?)?$|page \d+ of \d+$"
    r"|confidential\b.{0,20}do not distribute\W*$|(?:copyright (?:\(c\)|©)|©) ?\d{4}.{0,60}$)"
)


class Layout:
    """What a grid's first non-blank rows tell about the rest. `unit` is what their numbers count."""

    def __init__(self, sample: Sequence[NumberedRow], wanted: Sequence[str], unit: str) -> None:
        self.wanted, self.unit = wanted, unit
        self.skipped: Skipped = []
        rows = [row for _, row in sample]
        position = find_header(rows, wanted)
        self.header = None if position is None else list(rows[position])
        if position is None:
            self.n_above = _count_titles(sample)
            self.width = Counter(map(len, rows[self.n_above :])).most_common(1)[0][0]
            self.skip(sample[: self.n_above], "it looks like a title")
        else:
            self.n_above = position + 1 + _count_subheaders(self.header or (), rows[position + 1 :])
            self.width = len(rows[position])
            self.skip(sample[position + 1 : self.n_above], "it is a further row of the header")
            self._announce(*sample[position], n_titles=position)
        self.columns = list(range(self.width))  # Where the cells under the latest header go.
        self._headers = {f"the header in {unit} {sample[position or 0][0]}": self.columns}

        body = [row for row in rows[self.n_above :] if is_blank(row[self.width :])]
        self.values = [_values(body, at) for at in self.columns]
        self.text = max(self.columns, key=lambda at: sum(map(_prose_length, self.values[at])))
        firsts = _values(takewhile(lambda row: not self._is_header(row), body), 0)
        self._starts_with_ids = self.text > 0 and 2 * len(set(filter(is_code, firsts))) > len(firsts)
        self.undecided: list[NumberedRow] = []  # Texts such as "Total" are a footer only if no data follows.
        # Every row that is not data has a first filled cell that matches `suspect`, or one of `second_cells`.
        self.second_cells = [name for name in self.header or () if name]
        names = "|".join(re.escape(name.strip()) for name in self.second_cells[:20] if len(name) < 300)
        self.suspect = "|".join([_TOTAL, _CREDIT, *[_WORD] * self._starts_with_ids])
        self.suspect += rf'|(?i:[ "\ufeff]*(?:{names})[ "]*$)' if names else ""
        self._suspect = re.compile(self.suspect)

    def skip(self, rows: Iterable[NumberedRow], reason: str) -> None:
        self.skipped += [(f"{self.unit} {number}", reason) for number, _ in rows]

    def _announce(self, number: int, header: Row, n_titles: int) -> None:
        if n_titles:
            above = "what is" if n_titles == 1 else f"the {n_titles} rows"
            log.info("Took %s %d as the header and left out %s above it.", self.unit, number, above)
        elif {name_key(name or "") for name in header}.isdisjoint(
            [*CONVENTIONAL, *map(name_key, self.wanted)]
        ):
            widest = max(range(len(header)), key=lambda at: len(header[at] or ""))
            denial = option("text", f"column_{widest + 1}")
            log.info(
                "Took %s %d as the header; if it is data, name a column as in %s.", self.unit, number, denial
            )

    def is_data(self, row: Sequence[Any]) -> bool:
        second = row[1] if len(row) > 1 else None
        first = second if row[0] is None else row[0]
        if second in self.second_cells or (type(first) is str and self._suspect.match(first)):
            return not (self._is_header(row) or self._is_stray(row))
        return True

    def _is_header(self, row: Sequence[Any]) -> bool:
        return self.header is not None and is_header_again(list(map(cell_text, row)), self.header)

    def _is_stray(self, row: Sequence[Any]) -> bool:
        """A total, a footer or a joined export's title: it reads like one, or has words in place of an id."""
        first, *others = [cell for cell in row if cell is not None] or [None]
        if self.width == 1 or not isinstance(first, str):
            return False
        if re.match(_CREDIT, first):
            return len(others) + 1 < self.width or first.lower().startswith(("copyright", "©"))
        if re.match(_TOTAL, first):
            if self.text in self.columns[1 : len(row)] and row[0] is not None:
                others = [row[self.columns.index(self.text)]]
        elif not (self._starts_with_ids and row[0] and re.match(_WORD, first)) or is_code(first):
            return False
        return all(_AMOUNT.fullmatch(cell) for cell in others if isinstance(cell, str))

    def sections(self, rows: Iterable[NumberedRow]) -> Iterator[list[NumberedRow]]:
        """Runs of data rows. While one is being handled, `columns` tells where its cells go."""
        run: list[NumberedRow] = []
        for numbered in rows:
            if self.is_data(row := numbered[1]):
                if self.undecided and not is_blank(list(map(cell_text, row))):
                    run += self.undecided
                    self.undecided = []
                run.append(numbered)
            elif self._is_header(row):
                yield run
                run = []
                self._skip_footer()
                self._follow(numbered[0], list(map(cell_text, row)))
                self.skip([numbered], "it repeats the header")
            else:
                self.undecided.append(numbered)
                if self.text:
                    self._skip_footer()
        yield run

    def _skip_footer(self) -> None:
        self.skip(self.undecided, "it looks like a total, a footer or a title")
        self.undecided = []

    def _follow(self, number: int, header: Row) -> None:
        """Exports that were joined end to end may each have other columns, in another order."""
        assert self.header is not None
        known = {key: at for at, key in enumerate(distinct(map(name_key, _names(self.header)), "#"))}
        self.columns = []
        for name, key in zip(header, distinct(map(name_key, _names(header)), "#"), strict=True):
            self.columns.append(known.get(key, len(self.header)))
            if key not in known:
                self.header.append(name)
        check_table(1, len(self.header))
        if self.columns not in self._headers.values():
            self._headers[f"the header in {self.unit} {number}"] = self.columns

    def table(self, rows: Pieces) -> Table:
        """From frames whose columns are called by their numbers in `columns`."""
        self._skip_footer()
        numbers = [str(at) for at in range(len(self.header or self.columns))]

        def completed(frame: pl.DataFrame) -> pl.DataFrame:
            blank = pl.Series(dtype=pl.String).clear(frame.height)
            return pl.DataFrame({at: frame.get_column(at, default=blank) for at in numbers})

        rows = rows.map(completed) if len(self._headers) > 1 else rows
        self.names = name_columns(rows, self.header, self.wanted)
        table = Table(
            rows.map(lambda frame: pl.DataFrame({name: frame[at] for at, name in self.names.items()})),
            self.skipped,
        )
        if len(self._headers) > 1:
            for where, columns in self._headers.items():
                table.parts[where] = [self.names[str(at)] for at in columns if str(at) in self.names]
        return table


def _names(header: Row) -> list[str]:
    return [(name or "").strip('\ufeff"') for name in header]


def _values(rows: Iterable[Row], position: int) -> list[str]:
    return [cell for row in rows if position < len(row) and (cell := (row[position] or "").strip())]


def _prose_length(cell: str) -> int:
    return 0 if is_code(cell) or cell.startswith(("http:", "https:")) else len(cell)


def _count_titles(sample: Sequence[NumberedRow]) -> int:
    """Lone cells that a blank line parts from a table with no header."""
    for position, (number, row) in enumerate(sample):
        if not is_blank(row[1:]):
            return position if position and number > sample[position - 1][0] + 1 else 0
    return 0


def _count_subheaders(header: Row, rows: Sequence[Row]) -> int:
    """Survey tools put the questions, the answers' kinds or their own keys under the header."""
    for count, row in enumerate(rows[:3], 1):
        if any(cell and cell.startswith(('{"ImportId"', "Open-Ended Response")) for cell in row):
            return count
    if len(rows) < 4:
        return 0
    n_questions = n_captions = 0
    for at, (name, cell) in enumerate(zip(header, rows[0], strict=False)):
        below = _values(rows[1:], at)
        if not (name and cell):
            continue
        if below and all(map(is_code, below)) and not is_code(cell):
            if name_key(cell) == name_key(name):
                return 1
            n_captions += at == 0
        n_questions += bool(re.match(r"Q\d", name) and re.search("[?？؟]", cell))
    # An answer may be a question, and an id may be odd, but hardly both in the first row.
    return int(n_questions > 0 and n_questions + n_captions > 1)


def grid_table(
    rows: Sequence[NumberedRow], wanted: Sequence[str]
) -> tuple[Table, Iterator[tuple[int, dict[int, str]]]]:
    """A table from non-blank rows of typed cells, and for each of its rows the number and the cells' names."""
    width = max(len(row) for _, row in rows)
    check_table(len(rows), width)
    for row in (row for _, row in rows if len(row) < width):
        row += [None] * (width - len(row))
    layout = Layout([(n, list(map(cell_text, row))) for n, row in rows[:SAMPLE_ROWS]], wanted, "row")
    runs = [(run, layout.columns) for run in layout.sections(islice(rows, layout.n_above, None))]
    cells: list[list[Any]] = [[] for _ in layout.header or layout.columns]
    for run, columns in runs:
        for at, values in enumerate(cells):
            own = columns.index(at) if at in columns else None
            values += [None] * len(run) if own is None else [row[own] for _, row in run]
    table = layout.table(Pieces.of(pl.DataFrame({str(at): column_of(own) for at, own in enumerate(cells)})))

    def origins() -> Iterator[tuple[int, dict[int, str]]]:
        for run, columns in runs:
            names = {own: layout.names[str(at)] for own, at in enumerate(columns) if str(at) in layout.names}
            yield from ((number, names) for number, _ in run)

    return table, origins()
