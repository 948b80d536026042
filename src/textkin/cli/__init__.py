"""The command line. Commands import the library only when they run, so that --help is instant."""

from typing import Any

import click

from textkin.cli.cluster import cluster
from textkin.cli.compare import compare
from textkin.cli.console import show_remarks
from textkin.cli.dedupe import dedupe
from textkin.cli.explain import explain
from textkin.cli.index import index
from textkin.cli.match import match
from textkin.cli.measures import measures
from textkin.cli.options import spell
from textkin.cli.predict import predict
from textkin.cli.similar import similar
from textkin.cli.stream import stream
from textkin.cli.suggest import suggest
from textkin.cli.train import train
from textkin.errors import InputError, spelling_options
from textkin.runtime.interrupts import INTERRUPTED, exit_soon_after_interrupt
from textkin.runtime.process import own_process


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with show_remarks(), spelling_options(spell):
                return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # Click ends the run quietly.
        except OSError as error:  # such as a full disk behind standard output
            raise click.ClickException(str(error)) from None
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from None
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="textkin")
def main() -> None:
    """Find similar documents, classify and cluster them, and learn which measure suits them."""


for command in (
    compare,
    similar,
    dedupe,
    match,
    explain,
    train,
    suggest,
    predict,
    cluster,
    stream,
    index,
    measures,
):
    main.add_command(command)


def run() -> None:
    exit_soon_after_interrupt()
    with own_process():
        main(prog_name="textkin")
