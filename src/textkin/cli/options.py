"""Options that several commands share."""

import pkgutil
from collections.abc import Callable, Collection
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
jobs = click.option("--jobs", type=click.IntRange(1), metavar="N", help="Threads. Default: all usable cores.")
keep_columns = click.option("--keep-columns", is_flag=True, help="Carry the input's columns along.")
embed = click.option("--embed", is_flag=True, help="Use a sentence model too. It is downloaded on first use.")
embed_model = click.option(
    "--embed-model", metavar="NAME", help="Use this one: a folder or a Hugging Face name."
)


def reading(command: Callable[..., None]) -> Callable[..., None]:
    """Add the keyword arguments of `read`. The command collects them as **reading for `read_corpus`."""
    for option in reversed(_READING):
        command = option(command)
    return command


def read_corpus(data: str, reading: dict[str, Any], workers: Any = None) -> Corpus:
    from textkin.corpus import read

    return read(data, **reading) if workers is None else spread.read_corpus(workers, data, reading)


def parse_measure(spelling: str) -> Measure:
    """NAME or MODULE:CLASS, then any settings in brackets, as in smtp(penalty=0.01)."""
    from textkin.measures import get_measure

    name, settings = name_and_settings(spelling)
    try:
        measure = get_measure(pkgutil.resolve_name(name) if ":" in name else name)
    except InputError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the measure {name}: {error}") from error
    check_settings(name, settings, measure.get_params())
    return measure.set_params(**settings)


def name_and_settings(spelling: str) -> tuple[str, dict[str, Any]]:
    name, _, settings = spelling.strip().removesuffix(")").partition("(")
    pairs = [setting.partition("=") for setting in settings.split(",") if setting.strip()]
    return name, {key.strip(): _literal(value.strip()) for key, _, value in pairs}


def check_settings(name: str, settings: dict[str, Any], known: Collection[str]) -> None:
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(
            f"{name} has no setting {unknown[0]!r}; its settings: {', '.join(sorted(known)) or 'none'}"
        )


def _literal(value: str) -> Any:
    import ast

    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except ValueError, SyntaxError, TypeError:
        return value
