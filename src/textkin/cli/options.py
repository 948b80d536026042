"""Options that several commands share."""

import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from textkin.cli import spread
from textkin.errors import InputError

if TYPE_CHECKING:
    from textkin.corpus import Corpus
    from textkin.measures import Measure

_READING = [
    click.option("--text", multiple=True, metavar="COLUMN", help="The text column; repeat to join several."),
    click.option("--label", metavar="COLUMN", help="The label column."),
    click.option("--id", metavar="COLUMN", help="The id column. Default: one so named, else row numbers."),
    click.option("--format", metavar="NAME", help="The input's format, if its name and content do not tell."),
    click.option("--encoding", metavar="NAME", help="The input's encoding, such as cp1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
]

output = click.option(
    "-o", "--output", metavar="FILE", help="Write to a .csv, .tsv, .jsonl, .parquet or .xlsx file."
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Random seed. Default: 0."
)
jobs = click.option("--jobs", type=int, metavar="N", help="Threads. Default: all usable cores.")


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Add the keyword arguments of `read`. The command collects them as **reading for `read_corpus`."""
    for option in reversed(_READING):
        command = option(command)
    return command


def read_corpus(data: str, reading: dict[str, Any], workers: Any = None) -> "Corpus":
    from textkin.corpus import read

    return read(data, **reading) if workers is None else spread.read_corpus(workers, data, reading)


def parse_measure(spelling: str) -> "Measure":
    """NAME or MODULE:CLASS, then any settings in brackets, as in smtp(penalty=0.01)."""
    from textkin.measures import get_measure

    name, _, settings = spelling.strip().removesuffix(")").partition("(")
    try:
        measure = get_measure(pkgutil.resolve_name(name) if ":" in name else name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load the measure {name}: {error}") from error
    pairs = [setting.partition("=") for setting in settings.split(",") if setting.strip()]
    chosen = {key.strip(): _literal(value.strip()) for key, _, value in pairs}
    if unknown := chosen.keys() - measure.get_params().keys():
        known = ", ".join(measure.get_params()) or "none"
        raise InputError(f"{name} has no setting {unknown.pop()!r}; its settings: {known}")
    return measure.set_params(**chosen)


def _literal(value: str) -> Any:
    import ast

    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except (ValueError, SyntaxError):
        return value
