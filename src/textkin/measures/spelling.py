"""A name with settings in brackets, as in smtp(penalty=0.01) or knn(n_neighbors=5)."""

import ast
from collections.abc import Collection
from typing import Any

from textkin.errors import InputError


def name_and_settings(spelling: str) -> tuple[str, dict[str, Any]]:
    name, _, settings = spelling.strip().removesuffix(")").partition("(")
    pairs = [setting.partition("=") for setting in settings.split(",") if setting.strip()]
    return name.strip(), {key.strip(): _literal(value.strip()) for key, _, value in pairs}


def check_settings(name: str, settings: dict[str, Any], known: Collection[str]) -> None:
    if unknown := sorted(settings.keys() - set(known)):
        raise InputError(
            f"{name} has no setting {unknown[0]!r}; its settings: {', '.join(sorted(known)) or 'none'}"
        )


def _literal(value: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(value, value))
    except ValueError, SyntaxError, TypeError:
        return value
