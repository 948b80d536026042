"""Cosine of the vectors of a pretrained sentence model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from textkin.errors import InputError
from textkin.measures.geometric import Cosine
from textkin.text.onnx_model import find_model, load_model


@dataclass(eq=False)
class SentenceVectors:
    """Only fitting may download, so a model file cannot make its reader fetch anything."""

    model: str
    n_jobs: int | None
    fingerprint: Any = None
    """The model's vector for a fixed sentence, which tells whether the name still means the same model."""

    stored = ("model", "n_jobs", "fingerprint")

    @property
    def terms(self) -> list[str]:
        return [f"dimension {column}" for column in range(len(self.fingerprint))]

    def fit_transform(self, texts: list[str]) -> sp.csr_array:
        self.fingerprint = load_model(self.model, download=True).fingerprint
        return self.transform(texts)

    def transform(self, texts: list[str], keep_unseen: bool = False) -> sp.csr_array:
        model = load_model(self.model, download=False)
        if model.fingerprint.shape != self.fingerprint.shape or model.fingerprint @ self.fingerprint < 0.999:
            raise InputError(f"the sentence model {self.model!r} has changed since fitting; fit again")
        return sp.csr_array(model.embed(texts, self.n_jobs), dtype=np.float64)


@dataclass
class Embedding(Cosine):
    """`model` is a folder or a Hugging Face repository with `tokenizer.json` and an ONNX model.

    A long document is cut into equal windows that the model can read, and their vectors are averaged.
    """

    model: str = "Xenova/all-MiniLM-L6-v2"

    name = "embedding"
    downloads = True
    definition = "cosine of a sentence model's vectors"
    source = "Reimers & Gurevych 2019"
    by_default = takes_rows = False

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | os.PathLike) or not self.model:
            raise InputError(f"model must be a folder or a Hugging Face name; got {self.model!r}")
        if not isinstance(self.model, str):
            self.model = os.path.abspath(os.path.expanduser(self.model))  # never taken for a repository

    def download(self) -> Path:
        """Fetch the model unless it is on this machine already, and return its folder."""
        return find_model(self.model, download=True)

    def representation(self, n_jobs: int | None) -> SentenceVectors:
        return SentenceVectors(self.model, n_jobs)
