"""Find a sentence model on disk or on Hugging Face, and run it."""

import hashlib
import json
import logging
import threading
from collections import OrderedDict
from functools import lru_cache
from importlib.util import find_spec
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from textkin.errors import InputError
from textkin.runtime.threads import run_blocks, spans

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = ("tokenizer_config.json", "sentence_bert_config.json", "1_Pooling/config.json")
_FILES = ["tokenizer.json", *_SETTINGS, *_GRAPHS, *(f"{graph}_data" for graph in _GRAPHS)]
_WINDOW = 256  # tokens, where the model names no length of its own
_LONGEST_WINDOW = 512  # attention costs the square of this
_BATCH_TOKENS = 384
_BLOCK_TEXTS = 2048
_CACHE_BYTES = 2**28
_POOLED = {"mean_tokens": slice(None), "cls_token": slice(1), "lasttoken": slice(-1, None)}

Window = tuple[int, ...]


def find_model(name: str, download: bool) -> Path:
    """The folder `name`, or that of the repository `name`. The network is used only if it is not cached."""
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise InputError('embeddings need an extra; in a clone of textkin, run: pip install ".[embed]"')
    folder = Path(name).expanduser()
    if not folder.is_dir():
        folder = _from_hub(name, download)
    if not _graph(folder):
        raise InputError(
            f"{name!r} is no ONNX sentence model: it needs tokenizer.json, and {' or '.join(_GRAPHS)}"
        )
    return folder.resolve()


def _graph(folder: Path) -> Path | None:
    graphs = [folder / name for name in _GRAPHS if (folder / name).is_file()]
    return graphs[0] if graphs and (folder / "tokenizer.json").is_file() else None


def _from_hub(name: str, download: bool) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import HFValidationError, validate_repo_id

    try:
        validate_repo_id(name)
    except HFValidationError:
        raise InputError(f"the model {name!r} is neither a folder nor a Hugging Face name") from None
    cached = try_to_load_from_cache(name, "tokenizer.json")
    if isinstance(cached, str) and _graph(Path(cached).parent):
        return Path(cached).parent
    if not download:
        raise InputError(
            f"this was fitted with the sentence model {name!r}, which is not on this machine. If it is a "
            f"Hugging Face repository that you trust, run textkin.measures.Embedding({name!r}).download()"
        )
    logging.getLogger("textkin").warning("Downloading the sentence model %s from Hugging Face", name)
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the client's errors, and its HTTP library's, have no common base
        raise InputError(f"{name!r} is no folder, and downloading it failed: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


@lru_cache(maxsize=2)
def _load(folder: Path, modified: int) -> OnnxModel:
    try:
        return OnnxModel(folder)
    except Exception as error:  # ONNX Runtime's errors derive from Exception alone
        raise InputError(f"cannot use the sentence model in {folder}: {_first_line(error)}") from error


_loading = threading.Lock()


def load_model(name: str, download: bool) -> OnnxModel:
    """The model, shared by the whole process together with the vectors that it has computed."""
    with _loading:
        folder = find_model(name, download)
        paths = [folder / file for file in _FILES]
        return _load(folder, max(path.stat().st_mtime_ns for path in paths if path.exists()))


class OnnxModel:
    """A batch has no padding and runs on one thread, so that a vector depends on nothing but its text."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import tokenizers

        def read(name: str) -> dict[str, Any]:
            return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}

        limits, lengths, pooling = map(read, _SETTINGS)
        modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on is True]
        mode = "+".join(mode for mode in modes if mode != "include_prompt") or "mean_tokens"
        if mode not in _POOLED:
            raise ValueError(f"it pools by {mode}, not by one of {', '.join(_POOLED)}")
        self.pooled = _POOLED[mode]

        tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.truncation = tokenizer.padding = None
        self.tokenizer = tokenizer.compile()
        vocabulary = read("tokenizer.json")["model"]
        self.unknown = vocabulary.get("unk_id", self.tokenizer.token_to_id(vocabulary.get("unk_token") or ""))
        bare, framed = self._token_ids("a"), self.tokenizer.encode("a").ids
        start = framed.index(bare[0])
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        longest = min(limits.get("model_max_length") or _LONGEST_WINDOW, _LONGEST_WINDOW)
        self.window = min(lengths.get("max_seq_length") or _WINDOW, longest) - len(framed) + len(bare)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(_graph(folder), options, ["CPUExecutionProvider"])
        self.inputs = [node.name for node in self.session.get_inputs()]
        outputs = [node.name for node in self.session.get_outputs()]
        self.output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

        probe = tuple(self._token_ids("Which model is this? It has 3 words for rain."))
        self.fingerprint = self._run([probe])[0].astype(np.float32)
        # Batches halve the cost of short texts, but a quantised model's output depends on its batch.
        trial = [probe[start : start + 5] for start in range(5)]
        takes_batches = not isinstance(self.session.get_inputs()[0].shape[0], int)
        is_steady = takes_batches and np.array_equal(self._run(trial), [self._run([one])[0] for one in trial])
        self._batch_tokens = _BATCH_TOKENS if is_steady else 0
        self._cache: OrderedDict[bytes, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def embed(self, texts: list[str], n_jobs: int | None) -> np.ndarray:
        """A float32 row of length 1 per text, or of zeros for a text without a known token."""
        encoded = (text.encode("utf-8", "replace") for text in texts)
        keys = [hashlib.blake2b(data, digest_size=16).digest() for data in encoded]
        distinct = dict(zip(keys, texts, strict=True))
        with self._lock:
            found = {key: self._cache[key] for key in distinct if key in self._cache}
        new = [key for key in distinct if key not in found]
        for span in spans(len(new), _BLOCK_TEXTS):
            block = new[slice(*span)]
            found.update(zip(block, self._embed([distinct[key] for key in block], n_jobs), strict=True))
        with self._lock:
            self._cache.update(found)
            for _ in range(len(self._cache) - _CACHE_BYTES // self.fingerprint.nbytes):
                self._cache.popitem(last=False)
        return np.array([found[key] for key in keys], np.float32).reshape(len(keys), len(self.fingerprint))

    def _token_ids(self, text: str) -> list[int]:
        text = text.encode("utf-8", "replace").decode().strip()  # the tokenizer refuses lone surrogates
        return self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids

    def _embed(self, texts: list[str], n_jobs: int | None) -> list[np.ndarray]:
        docs = list(map(self._windows, texts))
        batches = []
        for length, group in groupby(sorted(set().union(*docs), key=len), len):
            windows = list(group)
            batches += [
                windows[slice(*span)] for span in spans(len(windows), self._batch_tokens // length or 1)
            ]
        vectors = dict(zip(chain(*batches), chain(*run_blocks(self._run, batches, n_jobs)), strict=True))
        nothing = np.zeros(len(self.fingerprint))
        return [_unit(sum(map(vectors.__getitem__, doc), nothing)).astype(np.float32) for doc in docs]

    def _windows(self, text: str) -> list[Window]:
        ids = self._token_ids(text)
        if all(token == self.unknown for token in ids):
            return []
        return [tuple(part.tolist()) for part in np.array_split(ids, -(-len(ids) // self.window))]

    def _run(self, windows: list[Window]) -> list[np.ndarray]:
        """The unit vectors of windows of one length."""
        ids = np.array([[*self.opening, *window, *self.closing] for window in windows], np.int64)
        feeds = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        outputs = self.session.run([self.output], {name: feeds[name] for name in self.inputs})[0]
        return [
            _unit(np.atleast_2d(states)[self.pooled].mean(axis=0, dtype=np.float64)) for states in outputs
        ]


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.sqrt(np.square(vector).sum()) or 1)
