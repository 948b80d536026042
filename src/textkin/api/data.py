"""From a twin's `data` to documents, here or on a Dask cluster."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Unpack

from textkin import distributed
from textkin.api.index import Index, Where
from textkin.corpus import Corpus, read
from textkin.corpus.destination import PathLike
from textkin.corpus.sources import Reading as Reading
from textkin.corpus.sources import paths_of
from textkin.errors import InputError, option
from textkin.store.index_file import FORMAT as INDEX_FORMAT
from textkin.text.inputs import is_text
from textkin.text.language import WordSettings

if TYPE_CHECKING:
    from textkin.distributed.workers import Workers


@contextmanager
def workers_for(client: Any, folder: PathLike | None = None, *inputs: Any) -> Iterator[Workers | None]:
    """None without a client. `folder` is where the workers are to write; it may not be among the `inputs`."""
    if client is None:
        if folder is not None:
            raise InputError(
                f"cannot write {folder}: a folder of results needs {option('client')}; name a file"
            )
        yield None
        return
    if folder is not None:
        distributed.check_folder(folder, [path for given in inputs for path in paths_of(given)])
    with distributed.connect(client) as workers:
        yield workers


def read_if_table(docs: Any, **reading: Unpack[Reading]) -> Any:
    """For a function of the array layer too: texts, a column and a matrix stay as they are."""
    shape: tuple[int, ...] = getattr(docs, "shape", ())
    is_table = hasattr(docs, "collect_schema") and not shape  # a lazy frame
    is_table = is_table or (len(shape) == 2 and shape[1] > 1 and is_text(docs))
    return read(docs, **reading) if is_table or paths_of(docs) or any(reading.values()) else docs


def word_settings(language: str | None, ignore: str | Sequence[str], vectorizer: Any = None) -> Any:
    """What to pass as `vectorizer` for a twin's `language` and `ignore`."""
    words = WordSettings(language, ignore)
    if words == WordSettings():
        return vectorizer
    if vectorizer is not None:
        raise InputError(
            f"a vectorizer has its own stop words; leave out {option('language')} and {option('ignore')}"
        )
    return words


def index_in(data: Any, where: Where = None, jobs: int | None = None) -> Index | None:
    """The index that `data` is or names, if any. Only an index takes `where`."""
    is_path = isinstance(data, str | os.PathLike)
    if is_path and INDEX_FORMAT.is_at(os.path.expanduser(data)):
        return Index(data, jobs=jobs)
    if where and not isinstance(data, Index):
        raise InputError(f"{option('where')} filters an index, and what is searched here is none")
    return data if isinstance(data, Index) else None


def read_on(workers: Workers | None, data: Any, where: Where = None, **reading: Unpack[Reading]) -> Any:
    """A `Corpus` or, for a folder of Parquet files that only the workers read, what stands in for one."""
    if (index := index_in(data, where)) is not None:
        return index.read(where)
    if workers is not None:
        if isinstance(data, distributed.ParquetFolder):
            return data.open_on(workers)
        is_plain = not any(map(reading.get, ("format", "encoding", "sheet")))
        if is_plain and isinstance(data, str | os.PathLike) and distributed.parquet_files(data, []):
            roles = reading.get("text"), reading.get("label"), reading.get("id")
            return distributed.ParquetFolder(data, *roles).open_on(workers)
    return read(data, **reading)


def require_whole(name: str, is_given: Any, folder: PathLike | None, *corpora: Any) -> None:
    """Refuse an argument that needs all the documents, or the whole result, in this process."""
    if is_given and (folder is not None or not all(isinstance(corpus, Corpus) for corpus in corpora)):
        raise InputError(
            f"{option(name)} needs every row in one process, but the workers read or write this folder; "
            f"leave out {option(name)} or {option('client')}"
        )
