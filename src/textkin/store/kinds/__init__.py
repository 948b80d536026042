"""Each class that a model file can hold: its tag, its checks, and its conversion from format 1."""

from textkin.store.kinds import classify, cluster, measures, text

__all__ = ["classify", "cluster", "measures", "text"]
