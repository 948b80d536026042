"""What several pages need."""

import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from textkin.evaluate.targets import Targets

_WORDS = ("ignore", "vectorizer")


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


def label_text(targets: Targets, code: Any) -> str:
    """The name of a class, or the names in a row of booleans."""
    if targets.is_multilabel:
        return ", ".join(map(str, targets.classes[code])) or "(none)"
    return str(targets.classes[code])


def fit_call(model: Any, arguments: str) -> str:
    """The Python that fits the model again. A setting that may hold words of the documents is only named."""
    defaults = inspect.signature(type(model)).parameters
    settings = ", ".join(
        f"{name}={name if name in _WORDS else repr(value)}"
        for name, value in model.get_params().items()
        if name != "n_jobs" and not (value is defaults[name].default and value in (None, ()))
    )
    return f"tk.{type(model).__name__}({settings}).fit({arguments})"
