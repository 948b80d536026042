"""Keeps derived data out of pickles and model files."""

from functools import cached_property
from typing import Any


class DropsCaches:
    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
