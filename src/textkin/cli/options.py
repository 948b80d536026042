"""Options that several commands share."""

import os
import shlex
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

_FLAGS = {
    **dict.fromkeys(["k", "n_clusters"], "-k"),
    "client": "--scheduler",
    "columns": "--column",
    "folder": "-o FOLDER/",
    "learners": "--learner",
    "measures": "--measure",
    "n_jobs": "--jobs",
    "random_state": "--seed",
}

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


def _together(*options: Callable[..., Any]) -> Callable[..., Any]:
    return lambda command: reduce(lambda decorated, add: add(decorated), reversed(options), command)


reading = _together(*_READING)
"""The keyword arguments of `read`."""
words = _together(
    click.option(
        "--language", metavar="NAME", help="For stop words and stemming, or none. Default: detected."
    ),
    click.option(
        "--ignore", multiple=True, metavar="WORD", help="Do not count this word or phrase; repeatable."
    ),
)
sheets = _together(
    click.option(
        "--labels",
        multiple=True,
        metavar="SHEET",
        help="Labels by id: a filled-in `suggest` sheet, or corrected predictions. Repeatable; later ones win.",
    ),
    click.option("--classes", metavar="SHEET", help="The classes: a column `name`, and perhaps `words`."),
)


def _quiet_dask(context: click.Context, _: click.Parameter, address: str | None) -> str | None:
    if address is not None:
        from textkin.distributed.workers import silence_dask

        silence_dask()  # a lost scheduler gets our one line, not tracebacks
    return address


scheduler = click.option(
    "--scheduler",
    "client",
    metavar="ADDRESS",
    callback=_quiet_dask,
    help="Run on this Dask cluster, such as tcp://HOST:8786.",
)


def _conditions(
    context: click.Context, _: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]] | None:
    conditions: dict[str, list[str]] = {}
    for column, equals, value in (condition.partition("=") for condition in given):
        if not equals:
            raise click.BadParameter(f"{column!r} is not of the form COLUMN=VALUE")
        conditions.setdefault(column.strip().casefold(), []).append(value)
    return conditions or None


where = click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=_conditions,
    help="Search only these documents of an index; repeatable.",
)


def as_data(context: click.Context, _: click.Parameter, names: tuple[str, ...]) -> str | list[Path] | None:
    """Several names become paths, so that none is taken for a text."""
    if len(names) > 1 and "-" in names:
        raise click.UsageError("standard input (-) cannot be read along with files")
    return list(map(Path, names)) if len(names) > 1 else next(iter(names), None)


data = click.argument("data", nargs=-1, required=True, callback=as_data)
optional_data = click.argument("data", nargs=-1, callback=as_data)
within = click.option(
    "--within", multiple=True, metavar="COLUMN", help="Compare only rows that agree here; repeatable."
)


def reference(help: str, required: bool = False) -> Callable[..., Any]:
    """--to, and the options that describe its file."""
    return _together(
        click.option("--to", multiple=True, required=required, callback=as_data, metavar="FILE", help=help),
        click.option(
            "--to-text", multiple=True, metavar="COLUMN", help="FILE's text column. Default: as --text."
        ),
        click.option("--to-id", metavar="COLUMN", help="FILE's id column. Default: as --id."),
        click.option("--to-sheet", metavar="NAME", help="FILE's sheet."),
    )


class TableCommand(click.Command):
    """What it carries from its input to its output comes back as it went in."""

    def invoke(self, ctx: click.Context) -> Any:
        from textkin.corpus import passing_through

        given = ctx.params
        with passing_through(given["output"], cells=bool(given.get("keep_columns") or given.get("drop"))):
            return super().invoke(ctx)


def paths_in(*arguments: Any) -> list[Any]:
    """The inputs that an output may not replace."""
    return [path for given in arguments for path in (given if isinstance(given, list) else [given]) if path]


def split_output(output: str | None, *inputs: Any) -> tuple[str | None, str | None]:
    """A file that the command writes, checked before the work starts; or a FOLDER/ that workers write."""
    from textkin.corpus import check_output

    if output is not None and output.endswith(("/", os.sep)):
        return None, output
    check_output(output, paths_in(*inputs))
    return output, None


def spell(name: str, value: Any) -> str:
    """How the running command's user types an argument of its Python twin."""
    flag = _FLAGS.get(name) or f"--{name.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {shlex.quote(str(value))}"
