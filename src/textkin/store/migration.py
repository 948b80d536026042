"""Format 1 as today's objects. Each class's own conversion is declared beside its tag, in `kinds/`.

Format 1 held every attribute of an object, and kept what the commands knew about a model in a record round it.
"""

from typing import Any

from textkin.store.checks import require
from textkin.store.registry import FROM_VERSION_1, State, from_version_1, tag_of


def upgraded(tag: str, state: State) -> Any:
    """Format 2's state or, for a tag that format 2 lacks, what stands in its place."""
    if tag != "user-measure":
        state = {name: value for name, value in state.items() if not name.startswith("_")}
    return FROM_VERSION_1[tag](state) if tag in FROM_VERSION_1 else state


@from_version_1("saved")
def _unwrapped(state: State) -> Any:
    model, profiles = state["model"], state.get("clusters")
    if state.get("text_columns"):
        model.text_columns_ = state["text_columns"]
    if state.get("ids"):
        model.ids_ = state["ids"]
    if profiles is not None and tag_of(model) != "auto-clusterer":  # which has its own
        require(tag_of(profiles) == "profiles", "a clusterer has no description")
        model.profiles_ = profiles
    return model
