"""What a reply can mean."""

from dataclasses import dataclass, field
from typing import Any, Literal

from react.events import Call

Span = tuple[int, int]
Label = Literal["thinking", "marker", "thought", "tool", "input", "answer", "discarded"]
Piece = tuple[Label, int, int]
"""A label, and the start and end of the characters that it applies to."""

Fault = Literal[
    "empty", "prose", "no_action", "no_tool", "empty_answer", "unclosed_thinking", "cut_off",
    "cut_off_answer", "unknown_tool", "bad_input", "ambiguous_input", "ambiguous_backslash",
    "ambiguous_action", "missing_argument", "unknown_argument", "duplicate_argument", "wrong_value",
    "too_long", "too_deep",
]  # fmt: skip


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
    spans: tuple[Piece, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Final:
    answer: str
    thought: str = ""
    repairs: tuple[Repair, ...] = ()
    spans: tuple[Piece, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Retry:
    fault: Fault
    span: Span = (0, 0)
    text: str = ""
    """For `prose` and `cut_off_answer`, what would be the answer. Otherwise the text at fault."""
    tool: str = ""
    """The tool in question. For `unknown_tool` it is the nearest name, if one is near."""
    repairs: tuple[Repair, ...] = ()
    argument: str = ""
    """The path of the argument at fault, such as `items[0].quantity`."""
    expected: dict[str, Any] = field(default_factory=dict)
    """For `wrong_value`, the part of the schema that the value does not meet."""
    given: dict[str, Any] = field(default_factory=dict)
    """The arguments that could be read, from which feedback builds a correct call."""
    spans: tuple[Piece, ...] = field(default=(), compare=False, repr=False)


Outcome = Actions | Final | Retry


class Unreadable(ValueError):
    """What `bind` and `read_value` raise. `parse` returns its `retry` instead."""

    def __init__(self, retry: Retry) -> None:
        super().__init__(" ".join(filter(None, [retry.fault.replace("_", " "), retry.argument])))
        self.retry = retry


def as_label(outcome: Outcome) -> dict[str, Any]:
    """An outcome in the form that labelled replies use for `expect`."""
    if isinstance(outcome, Actions):
        return {"actions": [{"tool": call.tool, "args": call.args} for call in outcome.calls]}
    return {"final": outcome.answer} if isinstance(outcome, Final) else {"retry": True}
