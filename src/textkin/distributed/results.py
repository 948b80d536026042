"""Tables that the workers write themselves, a Parquet file per part."""

import logging
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import polars as pl

from textkin.corpus.destination import PathLike, check_destination
from textkin.corpus.output import write_table
from textkin.distributed.documents import part_spans
from textkin.distributed.workers import Future, Workers
from textkin.errors import InputError
from textkin.runtime.interrupts import drafts


def check_folder(folder: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Raise, before the work starts, unless this is a new or empty folder outside the inputs."""
    target = Path(os.path.realpath(folder))
    if not target.exists():
        check_destination(target)
    elif not target.is_dir() or any(target.iterdir()):
        raise InputError(f"will not write into {folder}: it is not an empty folder; choose another name")
    for source in filter(None, inputs):
        if target.is_relative_to(os.path.realpath(source)):
            raise InputError(f"will not write into {folder}: it would become part of the input {source}")


def write_parts(workers: Workers, tables: Iterable[Future], folder: PathLike) -> list[Path]:
    """The files appear only when all are complete. Returns them, in the order of the rows."""
    target = Path(os.path.realpath(folder))
    # The draft is inside, as the folder may be the only place that the workers share.
    draft, is_new = target / f".textkin-{os.urandom(6).hex()}", not target.exists()
    drafts.add(draft)
    try:
        draft.mkdir(parents=True)
        writes = (
            workers.submit(_write, table, draft / f"part-{number:05}.parquet")
            for number, table in enumerate(tables)
        )
        n_rows = sum(workers.results(writes))
        files = [file.replace(target / file.name) for file in sorted(draft.glob("part-*"))]
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            if is_new:
                target.rmdir()  # only if the job failed and left it empty
        drafts.discard(draft)
    logging.getLogger("textkin").info("Wrote %s rows to %s.", f"{n_rows:,}", folder)
    return files


def write_folder(workers: Workers, table: pl.DataFrame, folder: PathLike) -> None:
    """Have the workers write a table that is in this process."""
    write_parts(workers, (workers.share(table[start:stop]) for start, stop in part_spans(len(table))), folder)


def _write(table: pl.DataFrame, path: Path) -> int:
    if not path.parent.is_dir():
        raise InputError(
            f"a worker cannot see {path.parents[1]}; write where all machines have the same path"
        )
    write_table(table, path)
    return table.height
