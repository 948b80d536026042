"""Measures by name."""

import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

from textkin.errors import InputError
from textkin.measures.adaptive import ProportionalAdaptive
from textkin.measures.base import Measure
from textkin.measures.csmtp import CSMTP
from textkin.measures.embedding import Embedding
from textkin.measures.geometric import Cosine, Dice, Euclidean, Manhattan, PairwiseAdaptive, Pearson, Tanimoto
from textkin.measures.learned import Learned, LearnedBM25
from textkin.measures.overlap import SMTP, Fuzzy, Jaccard
from textkin.measures.phrase import Phrase
from textkin.measures.probabilistic import BM25, HuangKL, ITSim, JensenShannon
from textkin.measures.spelling import check_settings, name_and_settings
from textkin.measures.suffix_tree import SuffixTree
from textkin.measures.topic_map import TopicMap

_BUILT_IN: tuple[type[Measure], ...] = (
    BM25, Cosine, CSMTP, Dice, Embedding, Euclidean, Fuzzy, HuangKL, ITSim, Jaccard, JensenShannon,
    Learned, LearnedBM25, Manhattan, PairwiseAdaptive, Pearson, Phrase, ProportionalAdaptive, SMTP,
    SuffixTree, Tanimoto, TopicMap,
)  # fmt: skip


@cache
def catalogue() -> dict[str, type[Measure]]:
    """The built-in measures, by name."""
    return {kind.name: kind for kind in sorted(_BUILT_IN, key=lambda kind: kind.name)}


def get_measure(measure: Any) -> Measure:
    """A measure from itself, its class, or its name with any settings in brackets: smtp(penalty=0.01)."""
    return _spelled(measure, _named)


def resolve_measure(measure: Any) -> Measure:
    """As `get_measure`, but the name may be MODULE:CLASS. That is imported, so it must not come from a file."""
    return _spelled(measure, lambda name: _imported(name) if ":" in name else _named(name))


def _spelled(measure: Any, find: Callable[[str], Any]) -> Measure:
    if not isinstance(measure, str):
        return _instance(measure)
    name, settings = name_and_settings(measure)
    found = _instance(find(name))
    check_settings(name, settings, found.get_params())
    return found.set_params(**settings) if settings else found


def _named(spelled: str) -> Any:
    name = spelled.lower().replace("_", "-")
    return next((kind for kind in _BUILT_IN if name in (kind.name, *kind.aliases)), spelled)


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except InputError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot load the measure {name}: {error}") from error


def _instance(measure: Any) -> Measure:
    if isinstance(measure, type) and issubclass(measure, Measure):
        return measure()
    if not isinstance(measure, Measure):
        raise InputError(f"unknown measure {measure!r}; choose from {', '.join(catalogue())}")
    return measure
