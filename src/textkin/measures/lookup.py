"""Measures by name."""

from functools import cache
from typing import Any

import textkin.measures
from textkin.errors import InputError
from textkin.measures.base import Measure


@cache
def catalogue() -> dict[str, type[Measure]]:
    """The built-in measures, by name."""
    exported = (getattr(textkin.measures, name) for name in dir(textkin.measures) if name[0].isupper())
    declared = [kind for kind in exported if issubclass(kind, Measure) and hasattr(kind, "name")]
    return {kind.name: kind for kind in sorted(declared, key=lambda kind: kind.name)}


def get_measure(measure: Any) -> Measure:
    """A measure from its name, its class or itself."""
    if isinstance(measure, str):
        name = measure.strip().lower().replace("_", "-")
        measure = next((k for k in catalogue().values() if name in (k.name, *k.aliases)), measure)
    if isinstance(measure, type) and issubclass(measure, Measure):
        return measure()
    if not isinstance(measure, Measure):
        raise InputError(f"unknown measure {measure!r}; choose from {', '.join(catalogue())}")
    return measure
