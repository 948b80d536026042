"""What the commands do differently under --scheduler."""

import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from textkin.errors import InputError

if TYPE_CHECKING:
    from textkin.distributed.workers import Workers


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> Workers | None:
    if address is None:
        return None
    from textkin.distributed.workers import connect

    workers = context.with_resource(connect(address))
    for name in ("distributed", "distributed.client"):  # a lost scheduler gets our one line, not tracebacks
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return workers


scheduler = click.option(
    "--scheduler",
    "workers",
    metavar="ADDRESS",
    callback=_connect,
    help="Run on this Dask cluster, such as tcp://HOST:8786.",
)


def is_folder(output: str | None) -> bool:
    return output is not None and output.endswith(("/", os.sep))


def check_output(workers: Workers | None, output: str | None, inputs: Sequence[str | None]) -> None:
    """As `textkin.corpus.check_output`, except that workers can also write a FOLDER/."""
    import textkin.corpus

    if workers is None and is_folder(output):
        raise InputError(f"cannot write {output}: a folder of results needs --scheduler; name a file")
    if workers is None or output is None or not is_folder(output):
        return textkin.corpus.check_output(output, inputs)
    from textkin.distributed.results import check_folder

    check_folder(output, inputs)


def check_held(option: str, is_given: Any, output: str | None, *corpora: Any) -> None:
    """Refuse an option that needs all the documents, or the whole result, in this process."""
    from textkin.corpus import Corpus

    if is_given and (is_folder(output) or not all(isinstance(corpus, Corpus) for corpus in corpora)):
        raise InputError(
            f"{option} needs every row in one process, but the workers read or write this folder; "
            f"leave out {option} or --scheduler"
        )


def check_clusterer(model: Any, k: int | None) -> None:
    from textkin.distributed.points import require_summed_centres
    from textkin.learn.cluster.kmeans import KMeans

    if not isinstance(model, KMeans):
        raise InputError(
            "only --method kmeans runs on a cluster: the other methods need every document in one process"
        )
    if k is None:
        raise InputError("with --scheduler, give -k: picking a number needs every document in one process")
    require_summed_centres(model.measure)
