"""Read a JSON object that describes a call, such as `{"action": ..., "action_input": ...}`."""

from typing import Any

from react.events import Call
from react.parser.answers import answer_text
from react.parser.inputs.arguments import NAME_KEYS, WRAPPERS, make_call
from react.parser.inputs.forms import BEFORE_JSON, refuse_leftovers
from react.parser.inputs.sloppy_json import read_json
from react.parser.names import Tools, find_tool, means_answer, means_no_action, unknown_tool
from react.parser.source import Source

Meaning = list[Call] | str | None
"""What an action turned out to be: calls, an answer, or nothing."""

_ASIDES = {"thought", "thoughts", "reasoning", "id", "type", "index", "step", "observation"}


def read_object(source: Source, tools: Tools, marked: bool = False) -> Meaning:
    """Read one such object, or a list of them.

    Where no marker announced it, an object that describes no call is only text, and None is returned.
    """
    source.take(BEFORE_JSON)
    start = source.pos
    value = read_json(source)
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    parts = [_name_and_input(item, tools, marked) for item in (value if isinstance(value, list) else [value])]
    if not parts or None in parts:
        if marked or any(parts):
            raise source.fault("no_tool", start)
        return None
    source.repair("call_object", start)
    calls: list[Call] = []
    for name, given in filter(None, parts):
        if tool := find_tool(name, tools):
            calls.append(make_call(source, tool, given, start))
        elif not means_answer(name) and not means_no_action(name):
            raise unknown_tool(name, tools, (start, source.pos))
        elif means_answer(name) and not calls:
            source.mark("answer", start, source.pos)
            return answer_text(given)
    source.mark("input", start, source.pos)
    if calls:
        refuse_leftovers(source, tools[calls[-1].tool])
    return calls


def _name_and_input(value: Any, tools: Tools, marked: bool) -> tuple[str, Any] | None:
    if not isinstance(value, dict):
        return None
    members = {key.replace("\\", "").replace(" ", "_").lower(): key for key in value}
    rest = {key: value[key] for plain, key in members.items() if plain not in _ASIDES}
    if (
        len(rest) == 1
        and isinstance(inner := next(iter(rest.values())), dict)
        and members.keys() & {"function", "action"}
    ):
        return _name_and_input(inner, tools, marked)
    name_key = next((members[key] for key in NAME_KEYS if isinstance(value.get(members.get(key)), str)), None)
    if name_key is None:
        is_answer = len(rest) == 1 and "final_answer" in members
        return ("final answer", value[members["final_answer"]]) if is_answer else None
    name = rest.pop(name_key)
    rest.pop(members.get("final_answer"), None)  # an action wins over an answer
    if any(key in members for key in WRAPPERS):
        # Anything else beside the wrapper stays, to be reported as an unknown argument.
        return name, next(iter(rest.values())) if len(rest) == 1 else rest
    if marked or (name_key != "name" and find_tool(name, tools)):
        return name, {key: item for key, item in value.items() if key not in (name_key, "thought")}
    return None
