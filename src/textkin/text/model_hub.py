"""Find a sentence model's folder, on disk or on Hugging Face."""

import logging
import os
import sys
from importlib.util import find_spec
from pathlib import Path

from textkin.errors import InputError

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_NEEDED = [
    *("tokenizer.json", "tokenizer_config.json", "modules.json", "config_sentence_transformers.json"),
    *("*sentence_*_config.json", "[0-9]*_*/config.json", "[1-9]*_*/model.safetensors"),
    *_GRAPHS,
    *(f"{graph}_data" for graph in _GRAPHS),
]
FILES = [*_NEEDED, "config.json"]


def turn_off_telemetry() -> None:
    """Both libraries read their variable on import, so one that is imported already is told directly."""
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if runtime := sys.modules.get("onnxruntime"):
        runtime.disable_telemetry_events()
    if constants := sys.modules.get("huggingface_hub.constants"):
        vars(constants)["HF_HUB_DISABLE_TELEMETRY"] = True


def find_model(name: str, download: bool) -> Path:
    """The folder `name`, or that of `owner/repository[@revision]`. What is cached needs no network."""
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors"))):
        raise InputError('embeddings need an extra; in a clone of textkin, run: pip install ".[embed]"')
    turn_off_telemetry()
    folder = Path(name).expanduser() if is_folder(name) else _from_hub(name, download)
    if not graph_file(folder):
        raise InputError(
            f"{name!r} is no ONNX sentence model: it needs tokenizer.json, and {' or '.join(_GRAPHS)}"
        )
    return folder.resolve()


def is_folder(name: str) -> bool:
    return os.path.isdir(os.path.expanduser(name))


def graph_file(folder: Path) -> Path | None:
    graphs = [folder / name for name in _GRAPHS if (folder / name).is_file()]
    return graphs[0] if graphs and (folder / "tokenizer.json").is_file() else None


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _from_hub(name: str, download: bool) -> Path:
    """A snapshot's folder, which is named after its commit."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    repository, _, revision = name.partition("@")
    try:
        validate_repo_id(repository)
    except HFValidationError:
        raise InputError(f"the model {name!r} is neither a folder nor a Hugging Face name") from None
    cached = try_to_load_from_cache(repository, "tokenizer.json", revision=revision or None)
    if isinstance(cached, str) and graph_file(folder := Path(cached).parent):
        if not download or _is_complete(repository, folder):
            return folder
        revision = folder.name  # moving on to a newer commit would strand the models fitted with this one
    elif not download:
        raise InputError(
            f"this was fitted with the sentence model {name!r}, which is not on this machine. If it is a "
            f"Hugging Face repository that you trust, run textkin.measures.Embedding({name!r}).download()"
        )
    logging.getLogger("textkin").warning("Downloading the sentence model %s from Hugging Face", name)
    try:
        return Path(snapshot_download(repository, revision=revision or None, allow_patterns=FILES))
    except Exception as error:  # the client's errors, and its HTTP library's, have no common base
        raise InputError(f"{name!r} is no folder, and downloading it failed: {first_line(error)}") from error


def _is_complete(repository: str, folder: Path) -> bool:
    """Any program may have cached a part of the repository, and a missing setting would go unnoticed."""
    from huggingface_hub import get_cached_repo_tree
    from huggingface_hub.errors import CachedRepoTreeNotFoundError
    from huggingface_hub.utils import filter_repo_objects

    try:
        paths = [file.path for file in get_cached_repo_tree(repository, revision=folder.name)]
    except CachedRepoTreeNotFoundError:
        return False
    return all((folder / path).is_file() for path in filter_repo_objects(paths, allow_patterns=_NEEDED))
