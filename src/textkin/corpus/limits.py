"""Sizes past which input is refused. docs/files.md lists them."""

from textkin.errors import InputError

DOCUMENT_CHARACTERS = 20_000_000
JSON_DEPTH = 100
HTML_DEPTH = 20_000
HTML_UNCLOSED_STYLES = 500
TABLE_COLUMNS = 16_384
TABLE_CELLS = 100_000_000
MATRIX_COLUMNS = 100_000_000
EXPANSION_RATIO = 100
EXPANSION_FLOOR = 250_000_000
PARQUET_RATIO = 1_000
PARQUET_FLOOR = 2_000_000_000


class ExpansionError(InputError):
    """A compressed file unpacks to more than its allowance."""


class Allowance:
    """The bytes that one compressed file may unpack to, counting everything packed inside it."""

    def __init__(self, packed_bytes: int) -> None:
        self.total = self.left = max(EXPANSION_FLOOR, EXPANSION_RATIO * packed_bytes)

    def spend(self, n_bytes: int) -> None:
        self.left -= n_bytes
        if self.left < 0:
            raise ExpansionError(
                f"it unpacks to more than {self.total / 1e6:,.0f} MB, the limit for its size; "
                "if you trust it, unpack it first"
            )


def check_parquet(unpacked_bytes: float, packed_bytes: int) -> None:
    """Parquet stores repeated values in next to nothing, so its limit is higher."""
    if unpacked_bytes > (most := max(PARQUET_FLOOR, PARQUET_RATIO * packed_bytes)):
        raise ExpansionError(
            f"it unpacks to more than {most / 1e6:,.0f} MB, the limit for a Parquet or Arrow file of its size; "
            "if you trust it, split it or save it as CSV"
        )


def check_document(n_characters: int, which: str = "the text") -> None:
    if n_characters > DOCUMENT_CHARACTERS:
        raise InputError(
            f"{which} has {n_characters:,} characters, over the limit of {DOCUMENT_CHARACTERS:,}; split it up"
        )


def check_table(n_rows: int, n_columns: int) -> None:
    if n_columns > TABLE_COLUMNS or n_rows * n_columns > TABLE_CELLS:
        raise InputError(
            f"a table of {n_rows:,} by {n_columns:,} columns is over the limit of {TABLE_COLUMNS:,} columns "
            f"or {TABLE_CELLS:,} cells; keep only the columns you need"
        )
