"""What the commands that fit or use a model share."""

import os
from typing import Any

from textkin.cli.options import paths_in
from textkin.errors import InputError


def check_model_path(save: str | None, output: str | None, data: Any) -> None:
    from textkin.corpus import check_destination
    from textkin.corpus.formats import named_format

    if save is not None:
        check_destination(save, paths_in(data))
        if output is not None and os.path.realpath(save) == os.path.realpath(output):
            raise InputError(f"--save and -o both name {output}; give the model a file of its own")
        if named_format(save) in ("csv", "tsv", "xlsx", "json", "jsonl", "parquet"):
            raise InputError(f"{save} is a table's name, but this writes a model; end the name with .textkin")
