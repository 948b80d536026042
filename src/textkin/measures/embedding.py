"""Cosine of the vectors of a pretrained sentence model."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.geometric import Cosine
from textkin.text.detection import detect_language, language_sample
from textkin.text.inputs import as_texts
from textkin.text.model_hub import find_model, is_folder
from textkin.text.onnx_model import load_model

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def default_model(texts: list[str]) -> str:
    """The English model, unless another language is detected or a tenth of the texts are in another script."""
    texts = list(filter(None, texts))
    sample = [texts[row] for row in language_sample(len(texts))]
    is_english = 10 * sum(map(_is_other_script, sample)) < max(len(sample), 1)
    return ENGLISH_MODEL if is_english and detect_language(texts) in ("english", None) else MULTILINGUAL_MODEL


def _is_other_script(text: str) -> bool:
    """Over a fifth of the letters are not a to z. An accent here and there stays below that."""
    letters = list(filter(str.isalpha, unicodedata.normalize("NFKC", text[:2000])))
    return 5 * sum(not letter.isascii() for letter in letters) > len(letters)


@dataclass(eq=False)
class SentenceVectors:
    """Only fitting may download, so a model file cannot make its reader fetch anything."""

    model: str
    """Fitting replaces an empty name by the default for the texts."""
    n_jobs: int | None
    fingerprint: Any = None
    """The model's vector for a fixed sentence, which tells whether the name still means the same model."""
    revision: str | None = None
    """The commit of a Hugging Face repository."""
    full_config: bool = True
    """False in a file of format 1, whose vectors were made with `SentenceConfig.read_basic`."""

    stored = ("model", "n_jobs", "fingerprint", "revision", "full_config")

    @property
    def terms(self) -> list[str]:
        return [f"dimension {column}" for column in range(len(self.fingerprint))]

    def fit_transform(self, texts: list[str]) -> sp.csr_array:
        self.model = self.model or default_model(texts)
        model = load_model(self.model, download=True)
        self.fingerprint, self.full_config = model.fingerprint, True
        self.revision = None if is_folder(self.model) else model.folder.name
        return self.transform(texts)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> sp.csr_array:
        name = f"{self.model.partition('@')[0]}@{self.revision}" if self.revision else self.model
        model = load_model(name, download=False, full_config=self.full_config)
        if model.fingerprint.shape != self.fingerprint.shape or model.fingerprint @ self.fingerprint < 0.999:
            raise InputError(f"the sentence model {self.model!r} has changed since fitting; fit again")
        return sp.csr_array(model.embed(texts, self.n_jobs), dtype=np.float64)


@dataclass
class Embedding(Cosine):
    """`model` is a folder or a Hugging Face `owner/repository[@revision]` with `tokenizer.json` and an ONNX model.

    The default is an English or a multilingual model, by the texts that are fitted.
    A long document is cut into equal windows that the model can read, and their vectors are averaged.
    """

    model: str | None = None

    name = "embedding"
    downloads = True
    definition = "cosine of a sentence model's vectors"
    source = "Reimers & Gurevych 2019"
    by_default = takes_rows = False

    def __post_init__(self) -> None:
        if self.model is None:
            return
        if not isinstance(self.model, str | os.PathLike) or not self.model:
            raise InputError(f"model must be a folder or a Hugging Face name; got {self.model!r}")
        if not isinstance(self.model, str):
            self.model = os.path.abspath(os.path.expanduser(self.model))  # never taken for a repository

    def download(self, docs: Any = None) -> Path:
        """Fetch the model unless it is on this machine already, and return its folder.

        With no model named, it is the default for the texts `docs`, or else the English one.
        """
        return find_model(self.model or default_model([] if docs is None else as_texts(docs)), download=True)

    def representation(self, n_jobs: int | None) -> SentenceVectors:
        return SentenceVectors(self.model or "", n_jobs)
