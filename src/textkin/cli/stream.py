"""`textkin stream`."""

import json
import sys
from io import BufferedIOBase
from itertools import chain
from typing import Any, cast

import click

from textkin.cli import options
from textkin.errors import InputError


@click.command()
@click.argument("state")
@click.argument("data", type=click.File("rb"), nargs=-1)
@click.option("--text", multiple=True, metavar="FIELD", help="The text field; repeat to join several.")
@click.option("--id", metavar="FIELD", help="The id field. Default: one so named, else a hash of the text.")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="The cosine at which two documents are close; higher gives more clusters. Default: learned.",
)
@options.words
@click.option("--keep-columns", is_flag=True, help="Carry the input's fields along.")
@options.jobs
def stream(state: str, data: tuple[BufferedIOBase, ...], keep_columns: bool, **settings: Any) -> None:
    """Put each document in a cluster as it arrives, and keep the clusters in the file STATE.

    Reads JSON Lines from DATA or standard input, and writes a line for each document. Stop it at any
    time; replaying the input adds nothing twice. STATE holds the documents' text, and remembers the
    options that it was started with.

    \b
    Example:
      tail -f tickets.jsonl | textkin stream tickets.state --text body
    """
    from textkin.api.stream import Stream
    from textkin.cli.stream_lines import arriving_records

    outcomes, sources = set(), data or (cast(BufferedIOBase, sys.stdin.buffer),)
    with Stream(state, **settings) as opened:
        for records in chain.from_iterable(map(arriving_records, sources)):
            for answer in opened.answers(records, keep_columns):
                outcomes.add(answer["cluster"] is not None)
                line = json.dumps(answer, ensure_ascii=False) + "\n"
                sys.stdout.buffer.write(
                    line.encode(errors="backslashreplace")
                )  # half an emoji stays an escape
                sys.stdout.buffer.flush()
    if outcomes == {False}:
        raise InputError('no line could be used; each must be JSON, such as {"id": "7", "text": "..."}')
