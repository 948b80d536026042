"""`textkin stream`."""

import json
import sys
from io import BufferedIOBase

import click

from textkin.cli import options
from textkin.errors import InputError


@click.command()
@click.argument("state")
@click.argument("data", type=click.File("rb"), default="-")
@click.option("--text", multiple=True, metavar="FIELD", help="The text field; repeat to join several.")
@click.option("--id", metavar="FIELD", help="The id field. Default: one so named, else a hash of the text.")
@click.option(
    "--threshold",
    type=float,
    metavar="T",
    help="The cosine at which two documents are close; higher gives more clusters. Default: learned.",
)
@click.option("--language", metavar="NAME", help="For stop words and stemming, or none. Default: detected.")
@click.option("--keep-columns", is_flag=True, help="Carry the input's fields along.")
@options.jobs
def stream(
    state: str,
    data: BufferedIOBase,
    text: tuple[str, ...],
    id: str | None,
    threshold: float | None,
    language: str | None,
    keep_columns: bool,
    jobs: int | None,
) -> None:
    """Put each document in a cluster as it arrives, and keep the clusters in the file STATE.

    Reads JSON Lines from DATA or standard input, and writes a line for each document. Stop it at any
    time; replaying the input adds nothing twice. STATE holds the documents' text, and remembers the
    options that it was started with.

    \b
    Example:
      tail -f tickets.jsonl | textkin stream tickets.state --text body
    """
    from textkin.api.stream import Stream
    from textkin.api.stream_lines import Fields, answer_lines
    from textkin.runtime.settings import check_choice
    from textkin.runtime.threads import thread_count
    from textkin.store.stream_state import open_state
    from textkin.text.language import stop_lists

    thread_count(jobs)
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"--threshold must be above 0 and at most 1; got {threshold}")
    if language := language and language.lower():
        check_choice("--language", language, [*stop_lists(), "none"])
    given = {"threshold": threshold, "language": language, "text": list(text), "id": id}
    with open_state(state, given) as opened:
        first = opened.settings
        for name in ("threshold", "language"):
            if given[name] not in (None, first.get(name)):
                before = f"with --{name} {first[name]}" if first.get(name) else f"without --{name}"
                raise InputError(f"{state} was started {before}; leave the option out, or start a new state")
        fields = Fields(text or first.get("text", ()), id or first.get("id"))
        outcomes = set()
        for result in answer_lines(Stream(opened, jobs), data, fields, keep_columns):
            outcomes.add(result["cluster"] is not None)
            line = json.dumps(result, ensure_ascii=False) + "\n"
            sys.stdout.buffer.write(line.encode(errors="backslashreplace"))  # half an emoji stays an escape
            sys.stdout.buffer.flush()
    if outcomes == {False}:
        raise InputError('no line could be used; each must be JSON, such as {"id": "7", "text": "..."}')
