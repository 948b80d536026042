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
