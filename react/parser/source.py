"""A reply, a place in it, and what has been noted on the way there."""

from typing import Any

from react.parser.outcome import Fault, Label, Piece, Repair, Retry, Unreadable
from react.text.patterns import Match, Pattern, lazy_pattern

MAX_LENGTH = 2_000_000
MAX_DEPTH = 50
MAX_CALLS = 100
MAX_MARKERS = 10_000

_SPACE = lazy_pattern(r"\s*+")


class Source:
    """The cursor that every stage moves. `sees` looks ahead; `take` and `take_until` step forward."""

    __slots__ = ("pos", "repairs", "spans", "text", "truncated")

    def __init__(self, text: str, truncated: bool = False) -> None:
        self.text = text
        self.truncated = truncated
        self.pos = 0
        self.repairs: list[Repair] = []
        self.spans: list[Piece] = []

    def sees(self, pattern: Pattern) -> Match | None:
        return pattern.match(self.text, self.pos)

    def take(self, pattern: Pattern) -> Match | None:
        """Step over the pattern if it is next."""
        if found := pattern.match(self.text, self.pos):
            self.pos = found.end()
        return found

    def take_until(self, end: int, label: Label) -> str:
        """Step to `end`, and label and return the text on the way, without the space around it."""
        text = self.text[self.pos : end].lstrip()
        start, self.pos = end - len(text), end
        if text := text.rstrip():
            self.spans.append((label, start, start + len(text)))
        return text

    def skip_space(self) -> str:
        found = self.take(_SPACE)
        return found[0] if found else ""

    def line_end(self) -> int:
        end = self.text.find("\n", self.pos)
        return len(self.text) if end < 0 else end

    def mark(self, label: Label, start: int, end: int) -> None:
        self.spans.append((label, start, end))

    def repair(self, name: str, start: int, end: int | None = None) -> None:
        self.repairs.append(Repair(name, (start, self.pos if end is None else end)))

    def fault(self, fault: Fault, start: int, **details: Any) -> Unreadable:
        """The error to raise about the text from `start` to here, or the next character if that is none."""
        end = min(max(self.pos, start + 1), len(self.text))
        return Unreadable(Retry(fault, (start, end), self.text[start:end].strip(), **details))
