"""What a reply can mean."""

from dataclasses import dataclass

from react.events import Call

Span = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Repair:
    """A tolerance that was needed, and the characters of the reply that it touched."""

    name: str
    span: Span


@dataclass(frozen=True, slots=True)
class Actions:
    calls: tuple[Call, ...]
    thought: str = ""
    repairs: tuple[Repair, ...] = ()


@dataclass(frozen=True, slots=True)
class Final:
    answer: str
    thought: str = ""
    repairs: tuple[Repair, ...] = ()


@dataclass(frozen=True, slots=True)
class Retry:
    fault: str
    span: Span = (0, 0)
    text: str = ""
    """For the faults `prose` and `cut_off_answer`, what would be the answer."""
    tool: str = ""
    repairs: tuple[Repair, ...] = ()


Outcome = Actions | Final | Retry
