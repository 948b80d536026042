"""Checks of the settings that users pass."""

import math
import numbers
from collections.abc import Collection
from typing import Any

from textkin.errors import InputError


def check_whole(name: str, value: Any, lowest: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < lowest:
        raise InputError(f"{name} must be a whole number, at least {lowest}; got {value!r}")
    return int(value)


def check_number(name: str, value: Any, lowest: float = -math.inf, highest: float = math.inf) -> float:
    if (
        not isinstance(value, numbers.Real)
        or not math.isfinite(value)
        or not lowest <= float(value) <= highest
    ):
        raise InputError(f"{name} must be a finite number from {lowest:g} to {highest:g}; got {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}")


def check_seed(seed: Any, name: str = "random_state") -> int:
    """A whole number below 2³². None, a RandomState or a Generator has one drawn for it."""
    import numpy as np

    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**31))
    if seed is None or isinstance(seed, np.random.RandomState):
        return int((seed or np.random).randint(2**31))
    if check_whole(name, seed, 0) >= 2**32:
        raise InputError(f"{name} must be below {2**32:,}; got {seed!r}")
    return int(seed)
