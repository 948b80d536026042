"""Run a sentence model with ONNX Runtime."""

import hashlib
import json
import threading
from collections import OrderedDict
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from textkin.errors import InputError
from textkin.runtime.threads import run_blocks, spans
from textkin.text.model_hub import FILES, find_model, first_line, graph_file, turn_off_telemetry
from textkin.text.sentence_config import SentenceConfig, unit

_INPUTS = ("input_ids", "attention_mask", "token_type_ids", "position_ids")
_BATCH_TOKENS = 384
_BLOCK_TEXTS = 2048
_CACHE_BYTES = 2**28

type Window = tuple[int, ...]


@lru_cache(maxsize=2)
def _load(folder: Path, modified: int, full_config: bool) -> OnnxModel:
    return OnnxModel(folder, full_config)


_loading = threading.Lock()


def load_model(name: str, download: bool, full_config: bool = True) -> OnnxModel:
    """The model, shared by the whole process together with the vectors that it has computed."""
    with _loading:
        folder = find_model(name, download)
        modified = max(path.stat().st_mtime_ns for pattern in FILES for path in folder.glob(pattern))
        try:
            return _load(folder, modified, full_config)
        except Exception as error:  # ONNX Runtime's errors derive from Exception alone
            raise InputError(f"cannot use the sentence model {name!r}: {first_line(error)}") from error


class OnnxModel:
    """A batch has no padding and runs on one thread, so that a vector depends on nothing but its text."""

    def __init__(self, folder: Path, full_config: bool = True) -> None:
        turn_off_telemetry()
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.folder = folder
        self.session = onnxruntime.InferenceSession(graph_file(folder), options, ["CPUExecutionProvider"])
        self.inputs = [node.name for node in self.session.get_inputs()]
        if others := [name for name in self.inputs if name not in _INPUTS]:
            raise ValueError(f"its graph's input {others[0]} is not supported")
        outputs = {node.name: node for node in self.session.get_outputs()}
        self.output = "sentence_embedding" if "sentence_embedding" in outputs else next(iter(outputs))
        is_pooled = self.output == "sentence_embedding" or len(outputs[self.output].shape) == 2
        self.config = (
            SentenceConfig.read(folder, is_pooled) if full_config else SentenceConfig.read_basic(folder)
        )

        tokenizer = tokenizers.Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.truncation = tokenizer.padding = None
        self.tokenizer = tokenizer.compile()
        vocabulary = json.loads((folder / "tokenizer.json").read_bytes())["model"]
        self.unknown = {
            vocabulary.get("unk_id", self.tokenizer.token_to_id(vocabulary.get("unk_token") or ""))
        }
        if full_config:
            self.unknown.add(self.tokenizer.token_to_id("▁"))  # SentencePiece's space, before an unknown word
        bare, framed = self._token_ids("a"), self.tokenizer.encode("a").ids
        start = framed.index(bare[0])
        self.opening, self.closing = framed[:start], framed[start + len(bare) :]
        prompt = self.config.prompt
        # A prompt's last space may be a token alone, and a part of the text's first token otherwise.
        self.n_repeated = len(self._token_ids(prompt.rstrip()))
        self.n_prompt_tokens = len(self.opening) + len(self._token_ids(prompt)) if prompt else 0
        self.window = self.config.max_length - len(framed) + len(bare) - self.n_repeated
        if self.window < 1:
            raise ValueError(f"its length of {self.config.max_length} tokens leaves no room for a text")

        probe = tuple(self._token_ids(prompt + "Which model is this? It has 3 words for rain."))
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
        text = text.encode("utf-8", "replace").decode()  # the tokenizer refuses lone surrogates
        text = text.lower() if self.config.lowercase else text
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
        return [unit(sum(map(vectors.__getitem__, doc), nothing)).astype(np.float32) for doc in docs]

    def _windows(self, text: str) -> list[Window]:
        """Equal parts that the model can read, each after the prompt."""
        ids = self._token_ids(text := text.strip())
        if self.unknown.issuperset(ids):
            return []
        if self.config.prompt:
            ids = self._token_ids(self.config.prompt + text)
        prompt, ids = ids[: self.n_repeated], ids[self.n_repeated :]
        return [(*prompt, *part.tolist()) for part in np.array_split(ids, -(-len(ids) // self.window) or 1)]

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
        return [self.config.vector(output, self.n_prompt_tokens) for output in outputs]
