"""`--report` and `--no-text`."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from textkin.cli.console import log
from textkin.cli.options import paths_in
from textkin.errors import InputError

_PATHS = (
    "data",
    "output",
    "save",
    "report",
    "embed_model",
    "labels",
    "classes",
    "topics",
    "save_topics",
    "breakdown",
)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    page = click.option("--report", metavar="PAGE.html", help="Also write a report that works offline.")
    no_text = click.option("--no-text", is_flag=True, help="Leave the documents' text out of the report.")
    return page(no_text(command))


def check_report(report: str | None, no_text: bool, data: Any, *outputs: str | None) -> None:
    """Call before the work starts."""
    if report is None:
        if no_text:
            raise InputError("--no-text applies only to a report; add --report PAGE.html, or leave it out")
        return
    from textkin.report.page import check_page

    check_page(report, paths_in(data))
    if os.path.realpath(report) in [os.path.realpath(output) for output in outputs if output]:
        raise InputError(f"{report} is named for two outputs; give the report a file of its own")


def write_report(report: str, page: Callable[..., str], *arguments: Any) -> None:
    """`page` is also given the running command, and the name of its input."""
    from textkin.report.page import write_page

    context = click.get_current_context()
    names = [
        {"-": "standard input"}.get(path) or Path(_short(str(path))).name
        for path in paths_in(context.params["data"])
    ]
    source = f"{len(names)} files" if len(names) > 3 else ", ".join(names) or "the built-in sample"
    write_page(page(*arguments, command=_command(context), source=source), report)
    log.info("Wrote the report to %s.", report)


def _command(context: click.Context) -> str:
    """The arguments that were given, quoted for a POSIX shell."""
    words = ["textkin", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if context.get_parameter_source(name) != click.core.ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple | list) else [given]:
            if isinstance(parameter, click.Option):
                words.append(parameter.opts[0])
            if value is not True:
                # People ignore just the names that they want hidden.
                value = "WORD" if name == "ignore" and context.params["no_text"] else value
                words.append(quoted_path(str(value)) if name in _PATHS else shlex.quote(str(value)))
    return " ".join(words)


def _short(path: str) -> str:
    """Without the folders that the shell may have put in place of $PWD or ~."""
    for folder, mark in ((os.getcwd(), ""), (os.environ.get("PWD"), ""), (os.path.expanduser("~"), "~/")):
        if folder and os.path.isabs(path) and Path(path).is_relative_to(folder) and Path(folder).name:
            return f"{mark}{Path(path).relative_to(folder)}"
    return path


def quoted_path(path: str) -> str:
    if (short := _short(path)).startswith("~/"):
        return f"~/{shlex.quote(short[2:])}"
    return shlex.quote(f"./{short}" if short.startswith("-") and short != "-" else short)
