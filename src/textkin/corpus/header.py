"""Where a grid's header is, if it has one, and what its columns are called."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median

from textkin.corpus.cells import as_text, wordiness
from textkin.corpus.ids import tells_rows_apart
from textkin.corpus.names import CONVENTIONAL, distinct, name_key
from textkin.corpus.pieces import Pieces
from textkin.corpus.raw import without_surrogates

log = logging.getLogger("textkin")

SAMPLE_ROWS = 200
_TITLE_ROWS = 30
_LISTED = re.compile(
    r"(full|vendor|supplier|company|customer|client|product|item|organi[sz]ation|address|city|country)?(name)?"
)

type Row = Sequence[str | None]


def is_blank(row: Row) -> bool:
    return not any(cell and not cell.isspace() for cell in row)


def known_names(row: Row, wanted: Sequence[str]) -> int:
    """How many cells are conventional column names. One that the caller asked for counts twice."""
    keys = {name_key(cell) for cell in row if cell and len(cell) < 500}
    return len(keys & CONVENTIONAL) + 2 * len(keys & set(map(name_key, wanted)))


def is_header_again(row: Row, header: Row) -> bool:
    """Whether a row heads another export of the same kind, though its columns may differ."""
    # A byte-order mark in mid-file makes the first cell's quotes text.
    cells, names = (
        [name for cell in own if (name := (cell or "").strip('\ufeff" '))] for own in (row, header)
    )
    keys, known = set(map(name_key, cells)), set(map(name_key, names))
    if len(cells) < 2 or len(names) < 2:
        return cells == names and len(row) == len(header)
    if keys.isdisjoint(known) or len(keys & (known | CONVENTIONAL)) < 2:
        return False
    return _are_names([cell for cell in cells if name_key(cell) not in known])


def find_header(sample: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The header's position among a grid's first non-blank rows, or None if they are all data."""
    rows = [[(cell or "").strip() for cell in row] for row in sample]
    if (best := _best_header(rows, wanted)) is None:
        return None
    # The rows right above may be the upper half of the header. Further up, another export begins.
    return next((at for at in range(best - 1) if is_header_again(rows[at], rows[best])), best)


def _best_header(rows: list[list[str]], wanted: Sequence[str]) -> int | None:
    filled = [sum(map(bool, row)) for row in rows]
    usual = max(Counter(filled).items(), key=lambda item: (item[1], item[0]))[0]
    # Titles, export details and group names fill fewer cells than the table under them.
    first_full = next(position for position, count in enumerate(filled) if count >= usual)

    known = [known_names(row, wanted) for row in rows[:_TITLE_ROWS]]
    best = max(range(len(known)), key=lambda position: (known[position], min(filled[position], usual)))
    if max(filled) == 1 and (rows[best] == ["text"] or (known[best] and _heads_one_column(rows, best))):
        return best
    if max(filled) == 1 and _heads_names(rows) and not _numbers(wanted):
        return 0
    # Further down, "Question" and "Feedback" could be values.
    is_wanted = known[best] > known_names(rows[best], ())
    if known[best] >= 2 and (best <= first_full or is_wanted or _are_names(rows[best])):
        return best

    # Export details may be as wide as a sparse table, and a header may leave a column unnamed.
    candidates = [
        first_full + (filled[first_full + 1 :][:1] > [filled[first_full]]),
        first_full,
        first_full - 1,
    ]
    for position in dict.fromkeys(candidates):
        row = rows[position]
        is_wide = position >= first_full or (position >= 0 and filled[position] >= max(2, usual / 2))
        # Asking for column_2 says that the second column has no name.
        is_denied = any(row[number - 1 : number] > [""] for number in _numbers(wanted))
        if is_wide and not is_denied and _heads(row, rows[position + 1 :], known_names(row, ()) > 0):
            return position
    return None


def _heads_one_column(rows: list[list[str]], position: int) -> bool:
    """A familiar name under a title or two, and over longer texts."""
    texts = ["".join(row) for row in rows[position + 1 :]]
    return position < 4 and bool(texts) and all(len(text) > len("".join(rows[position])) for text in texts)


def _heads_names(rows: list[list[str]]) -> bool:
    """A lone column's first cell says what is listed, or is one word without capitals over names that have them."""
    name, *values = map("".join, rows)
    if not values or name in values:
        return False
    is_plain = (
        name.islower() and name.isidentifier() and sum(v != v.lower() for v in values) >= 0.9 * len(values)
    )
    return bool(name_key(name) and _LISTED.fullmatch(name_key(name))) or (is_plain and len(values) >= 4)


def _numbers(wanted: Sequence[str]) -> list[int]:
    return [int(match[1]) for name in wanted if (match := re.fullmatch(r"column(\d{1,5})", name_key(name)))]


def _heads(row: list[str], below: list[list[str]], is_known: bool) -> bool:
    """Whether a row differs from those below it in the way that names differ from values."""
    below = [other for other in below if other != row or len(row) == 1]
    columns = [
        (name, values)
        for position, name in enumerate(row)
        if name and (values := [other[position] for other in below if other[position : position + 1] > [""]])
    ]
    if not columns:
        return is_known or (len(row) > 2 and _are_names(row))
    differs, is_rare = is_known, False
    for name, values in columns:
        if name in values or len(name) > 300:
            return False
        if all(map(is_code, values)):
            # Beside the name "text", a number is a year or a question.
            if is_code(name) and _shape(name) in map(_shape, values) and "text" not in row:
                return False
            differs = True
        # Where every value has been seen before, one never seen again is a name.
        is_rare |= len(values) >= 10 and min(Counter(values).values()) > 1
        is_keywords = len(values) >= 4 and all(value.islower() and " " not in value for value in values)
        differs |= is_keywords and name[0].isupper() and name.lower() not in values
    name, texts = max(columns, key=lambda column: sum(map(len, column[1])))
    return differs or (not _is_labelled_text(name, columns) and (is_rare or _names_texts(name, texts)))


def _is_labelled_text(text: str, columns: list[tuple[str, list[str]]]) -> bool:
    """Whether a row is a short text and a label that is seen only here, but is written as the others are."""
    if text.endswith(("?", ":")) or not CONVENTIONAL.isdisjoint(text.lower().split()):
        return False
    return any(
        len(set(values)) < len(values)
        and _case(name) in map(_case, values)
        and (_case(name)[0] != _case(text)[0] or len(text.split()) > (1 if name.islower() else 3))
        for name, values in columns
        if name != text
    )


def _case(cell: str) -> tuple[bool, bool]:
    return cell[0].isupper(), cell.isupper()


def _names_texts(name: str, texts: list[str]) -> bool:
    """Whether a cell is too slight to be one of the texts under it."""
    lengths = list(map(len, texts))
    ratio, is_shortest = median(lengths) / len(name), len(name) < min(lengths)
    if len(name.split()) > 3 or name[-1] in ".!?。！？":
        return is_shortest and ratio >= 4 and len(name) <= 100
    is_word_over_phrases = re.fullmatch(r"[A-Za-z_.]+\d?", name) and all(
        len(text.split()) > 1 for text in texts
    )
    return ratio >= (2 if is_shortest else 3) or bool(is_word_over_phrases)


def _are_names(row: list[str]) -> bool:
    return not any(is_code(cell) or len(cell.split()) > 4 for cell in row)


def is_code(cell: str) -> bool:
    """A number, a date or an id."""
    return (
        len(cell) <= 40 and bool(re.search(r"\d", cell)) and not re.search(r"[^\W\d]{3} | [^\W\d]{4}", cell)
    )


def _shape(cell: str) -> str:
    return re.sub(r"[-+]?\d[\d.,]*|\b[\da-f]{4,}\b", "0", cell)


def name_columns(rows: Pieces, header: Row | None, wanted: Sequence[str]) -> dict[str, str]:
    """The name of each column under a header, but for those that have neither a name nor a value."""
    spelled = [" ".join(without_surrogates(cell or "").strip("\ufeff").split()) for cell in header or ()]
    blank = {column for column, name in zip_longest(rows.columns, spelled) if not name}
    for frame in rows if blank else ():
        blank = {column for column in blank if not (as_text(frame[column]).str.strip_chars() != "").any()}
        if not blank:
            break
    kept = {
        column: name or f"column_{number}"
        for number, (column, name) in enumerate(zip_longest(rows.columns, spelled), 1)
        if column not in blank
    }
    names = distinct(kept.values(), "_")
    if header is None:
        names = names if _numbers(wanted) else _conventional_names(rows, list(kept)) or names
        log.info("Found no header row; the columns are called %s.", ", ".join(names))
    return dict(zip(kept, names, strict=True))


def _conventional_names(rows: Pieces, columns: list[str]) -> list[str] | None:
    """Names for a lone text column, or for one with a label or an id beside it."""
    if len(columns) != 2:
        return ["text"] if len(columns) == 1 else None
    sample = rows.sample()
    text_is_first = wordiness(sample[columns[0]]) > wordiness(sample[columns[1]])
    other = rows.spool.store(
        as_text(frame[columns[text_is_first]]).drop_nulls().to_frame("id") for frame in rows
    )
    if any((frame["id"].str.len_chars() > 60).any() for frame in other):
        return None
    is_id = all(frame["id"].str.contains(r"\d").all() for frame in other) and tells_rows_apart(other, "id")
    names = ["id" if is_id else "label", "text"]
    return names[::-1] if text_is_first else names
