"""Read a model's reply."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import regex

from react.events import Call, Delta, Reset
from react.parser.outcome import Actions, Fault, Final, Outcome, Repair, Retry, Unreadable
from react.tool import Tool, ToolLike, by_name

__all__ = [
    "Actions",
    "Fault",
    "Final",
    "Outcome",
    "Repair",
    "ReplyStream",
    "Retry",
    "Unreadable",
    "bind",
    "parse",
    "read_value",
]


def parse(reply: str, tools: Iterable[ToolLike] | Mapping[str, Tool], truncated: bool = False) -> Outcome:
    known = tools if isinstance(tools, Mapping) else by_name(tools)
    repairs = []
    if "</think>" in reply and "<think>" not in reply:
        repairs.append(Repair("untagged_thinking", (0, 0)))
    reply = reply.rpartition("</think>")[2].strip()
    first = regex.search(r"Action:|Final Answer:", reply)
    if not first:
        if truncated or not reply:
            return Retry("cut_off" if truncated else "empty")
        return Retry("no_action") if "Thought:" in reply else Retry("prose", text=reply)
    thought = reply[: first.start()].removeprefix("Thought:").strip()
    if first[0] != "Action:":
        answer = reply[first.end() :].strip()
        return Retry("cut_off_answer", text=answer) if truncated else Final(answer, thought, tuple(repairs))
    reply, invented, _ = reply.partition("\nObservation:")
    if invented:
        repairs.append(Repair("made_up_observation", (0, 0)))
    calls = []
    for name, text in regex.findall(r"Action: (.*)\nAction Input: (.*)", reply):
        if name not in known:
            return Retry("unknown_tool", text=name)
        try:
            calls.append(Call(name, bind(read_value(text), known[name].parameters)))
        except Unreadable as error:
            return error.retry
    return Actions(tuple(calls), thought, tuple(repairs)) if calls else Retry("bad_input")


def read_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise Unreadable(Retry("bad_input")) from None


def bind(value: Any, schema: Mapping[str, Any]) -> Any:
    for name in schema.get("required", ()):
        if not isinstance(value, dict) or name not in value:
            raise Unreadable(Retry("missing_argument", argument=name))
    return value


class ReplyStream:
    def __init__(self, tools: Iterable[ToolLike] | Mapping[str, Tool]) -> None:
        self._tools, self._text, self.invented = tools, "", False

    def feed(self, text: str) -> list[Delta | Reset]:
        self._text += text
        return []

    def close(self, truncated: bool = False) -> list[Delta | Reset]:
        outcome = parse(self._text, self._tools, truncated)
        return [Delta("answer", outcome.answer)] if isinstance(outcome, Final) else []
