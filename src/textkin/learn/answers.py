"""What every fitted classifier and clusterer tells `predict`."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

N_TERMS, N_EXAMPLES = 5, 3

type Reasons = list[tuple[list[str], list[int]]]
"""For each document, up to `N_TERMS` terms and `N_EXAMPLES` training rows, the most telling first."""


@dataclass(eq=False)
class Answers:
    """An entry for each document."""

    predictions: list[Any]
    """A label, a list of labels, or a cluster's number."""
    confidence: np.ndarray
    """The prediction's probability; NaN where the model has none to give."""
    is_blank: np.ndarray
    """Whether it is empty or has no known term. Its other entries then mean nothing."""
    columns: dict[str, list[str | None] | np.ndarray] = field(default_factory=dict)
    """More about the prediction, as text or numbers: a cluster's `name`, `score` and subtopic."""
    reasons: Reasons | None = None


class Predictor(Protocol):
    def answer(self, X: Any, explain: bool = False) -> Answers: ...

    @property
    def example_rows(self) -> range | list[int]:
        """The training rows that `Answers.reasons` can name."""
