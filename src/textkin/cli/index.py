"""`textkin index`."""

import json
from typing import Any

import click

from textkin.cli import options
from textkin.cli.console import log

_EXISTING = click.argument("path", metavar="INDEX", type=click.Path(exists=True, dir_okay=False))


@click.group()
def index() -> None:
    """Keep a collection on disk that grows, for `similar`, `dedupe --to` and `match --to` to search.

    \b
    Examples:
      textkin index add tickets.index tickets.csv --column queue
      textkin similar tickets.index --query "charged twice" --where queue=billing
    """


@index.command()
@click.argument("path", metavar="INDEX")
@options.data
@click.option(
    "--column", "columns", multiple=True, metavar="COLUMN", help="Keep this column too; repeatable."
)
@click.option("--keep-columns", is_flag=True, help="Keep every column.")
@options.words
@options.reading
@options.jobs
def add(
    path: str, data: Any, language: str | None, ignore: tuple[str, ...], jobs: int | None, **settings: Any
) -> None:
    """Add the documents of DATA to INDEX, which is created if need be. A known id is replaced."""
    from textkin.api.index import Index

    with Index(path, language=language, ignore=ignore, jobs=jobs) as opened:
        opened.add(data, **settings)


@index.command()
@_EXISTING
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def remove(path: str, ids: tuple[str, ...]) -> None:
    """Remove documents from INDEX, and erase their text from the disk."""
    from textkin.api.index import Index

    with Index(path) as opened:
        log.info("Removed %s.", f"{opened.remove(ids):,}")


@index.command()
@_EXISTING
def info(path: str) -> None:
    """Print what INDEX holds, as JSON."""
    from textkin.api.index import Index

    with Index(path) as opened:
        click.echo(json.dumps(opened.info(), ensure_ascii=False))
