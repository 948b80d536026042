"""Text that remembers which of its parts were prominent."""

from collections.abc import Iterable
from typing import Self

HIGH, MEDIUM, LOW = 2.0, 1.5, 1.0

Run = tuple[int, int, float]


class StyledText(str):
    """A string with Hammouda and Kamel's significance levels.

    `runs` holds ordered, disjoint `(start, stop, weight)` character spans: 2 for titles and headings,
    1.5 for emphasis and links. Everything else weighs 1. String methods return plain strings.
    """

    runs: tuple[Run, ...]

    def __new__(cls, text: str = "", runs: Iterable[Run] = ()) -> Self:
        self = super().__new__(cls, text)
        self.runs = tuple(runs)
        return self


class TextBuilder:
    """Collects weighted pieces of a document, and lays out white space as a browser does."""

    def __init__(self) -> None:
        self.is_quoting = False
        self._pieces: list[str] = []
        self._runs: list[Run] = []
        self._length = 0
        self._gap = ""
        self._last_weight = LOW

    def separate(self, gap: str = "\n\n") -> None:
        """Ask for white space before the next words. The widest request wins."""
        self._gap = max(self._gap, gap, key=("", " ", "\n", "\n\n").index)

    def break_line(self) -> None:
        self.separate("\n\n" if "\n" in self._gap else "\n")

    def add(self, text: str, weight: float = LOW) -> None:
        if text[:1].isspace():
            self.separate(" ")
        words = " ".join(text.split())
        if not words:
            return
        gap = self._gap if self._pieces else ""
        if self.is_quoting and ("\n" in gap or not self._pieces):
            gap += "> "
        start = self._length + len(gap)
        self._length = start + len(words)
        self._pieces += gap, words
        if weight != LOW:
            if weight == self._last_weight and "\n" not in gap:
                start = self._runs.pop()[0]
            self._runs.append((start, self._length, weight))
        self._last_weight = weight
        self._gap = " " if text[-1].isspace() else ""

    def add_lines(self, text: str, weight: float = LOW) -> None:
        """Add text whose line breaks count."""
        for number, line in enumerate(text.split("\n")):
            if number:
                self.break_line()
            self.add(line, weight)

    def finish(self) -> StyledText:
        return StyledText("".join(self._pieces), self._runs)


def join_blocks(texts: Iterable[str]) -> str:
    """Join the non-empty texts with blank lines, keeping any significance levels."""
    blocks = [text for text in texts if text]
    runs: list[Run] = []
    offset = 0
    for block in blocks:
        runs += [
            (start + offset, stop + offset, weight) for start, stop, weight in getattr(block, "runs", ())
        ]
        offset += len(block) + 2
    joined = "\n\n".join(blocks)
    return StyledText(joined, runs) if runs else joined
