"""A reply together with what it means."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from react.events import Call
from react.parser.outcome import Actions, Final, as_label

Spec = dict[str, Any]
"""A tool as a tools file lists it: `name`, `description` and `parameters`."""
Label = dict[str, Any]
"""`{"actions": [{"tool": ..., "args": ...}]}`, `{"final": ...}` or `{"retry": True}`."""

RETRY: Label = {"retry": True}


class Line(NamedTuple):
    role: str
    """`thought`, `action`, `input` or `answer`."""
    marker: str
    text: str
    call: Call | None = None


@dataclass(frozen=True)
class Step:
    """The reply is kept in parts, so that one corruption can change the markers and another the input."""

    tools: tuple[Spec, ...]
    lines: tuple[Line, ...]
    expect: Label
    before: str = ""
    between: str = "\n"
    after: str = ""
    truncated: bool = False
    corruptions: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.before + self.between.join(line.marker + line.text for line in self.lines) + self.after

    @property
    def calls(self) -> list[Call]:
        return [line.call for line in self.lines if line.role == "action" and line.call]


def action_step(tools: Sequence[Spec], thought: str, calls: Sequence[Call]) -> Step:
    lines = _thought(thought)
    for call in calls:
        lines += (
            Line("action", "Action: ", call.tool, call),
            Line("input", "Action Input: ", json.dumps(call.args, ensure_ascii=False), call),
        )
    return Step(tuple(tools), lines, as_label(Actions(tuple(calls))))


def answer_step(tools: Sequence[Spec], thought: str, answer: str) -> Step:
    lines = (*_thought(thought), Line("answer", "Final Answer: ", answer))
    return Step(tuple(tools), lines, as_label(Final(answer)))


def _thought(thought: str) -> tuple[Line, ...]:
    return (Line("thought", "Thought: ", thought),) if thought else ()


def same(first: Any, second: Any) -> bool:
    """Equal as JSON values: 1 is 1.0, but it is not true."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(same, first, second))
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)
