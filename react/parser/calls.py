"""Read one action: an `Action:` line, a JSON object that names a tool, or a model's own call tokens.

Each reader returns calls, or an answer that was dressed as an action, or None for "no action".
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import regex

from react.events import Call
from react.parser.answers import read_answer_input, unwrap_answer
from react.parser.arguments import NAME_KEYS, NOTHING, WRAPPERS, argument_names, make_call
from react.parser.bare import STOP_FRAGMENT, read_bracketed
from react.parser.binder import bind
from react.parser.inputs import BEFORE_JSON, read_input, read_open_ended_pairs, refuse_leftovers
from react.parser.markers import FLAGS, Marker, find_marker
from react.parser.names import MAX_NAME, find_tool, fold, nearest
from react.parser.outcome import Retry, Unreadable
from react.parser.pairs import read_call_brackets, sees_pairs
from react.parser.source import SPACE, Source
from react.parser.values import Bare, put, read_json
from react.tool import Tool

Tools = Mapping[str, Tool]
Meaning = list[Call] | str | None

_FINISH = {"finalanswer", "finish", "answer", "final", "最终答案"}
_NO_ACTION = regex.compile(
    r"[\s*`\"'(\[]*+(?:$|-$|(?:none|null|n/?a|nothing|no|not\ needed|not\ required)(?![\w-])"
    r"|(?:I\ )?(?:do\ not|don't)\ need|(?:respond|reply|answer)(?:\ to)?(?:\ the\ user)?\ directly"
    r"|direct\ (?:answer|response|reply)|(?:provide|give)\ (?:the\ |a\ )?(?:final\ )?answer|无(?:$|需|[。（(])|不需要|直接回答)",
    regex.IGNORECASE,
)
_CLEAN_HEAD = regex.compile(r" ([^\n]{1,200}+)\n(Action Input:)")
_BEFORE_NAME = regex.compile(r"\s*+(?:```\w*+\h*+\r?\n\s*+)?")
_OBJECT = regex.compile(r"""(?:\[\s*+)?\{++\s*+(?:["'“]|\w++\h?:)""")
_CALL_HEAD = regex.compile(
    r"""(?P<name>[^\n(\[{]{1,200}?)(?:(?=[(\[])|[\h:：,]*+(?=[{"])|[\h:：,]++(?=\w++=))"""
)
_INPUT_SYNONYM = regex.compile(
    r"\s*+[-*\h]*+(?:input|arguments|args|parameters|输入|参数)\**+[:：]\**+", FLAGS
)
_ANOTHER_CALL = regex.compile(
    r"[\s,;`]*+(?:(?:and|then|or)\h)?(?P<name>[\w.]++)[(\[]|\h*+[-+*/^]\h?[\d(]|[^\n()\[\]]*+[)\]]"
)

_NATIVE_NAME = regex.compile(
    r"""\s*+(?:function<｜tool▁sep｜>|<function=)?"?(?P<name>[\w.-]++)"?(?::\d++)?>?"""
    r"(?:\s*+(?:<\|channel\|>\w++|<[|｜](?!call\||tool.call.end)[\w▁]++[|｜]>|json|code|\[CALL_ID\]\w++|\[ARGS\]))*+"
)
_TAGGED = regex.compile(
    r"""\s*+<(?:parameter(?:=|\ name=)"?(?P<key>\w++)"?>(?:\r?\n)?(?P<value>.*?)(?:\r?\n)?</parameter>"""
    r"|arg_key>(?P<key>\w++)</arg_key>\s*+<arg_value>(?P<value>.*?)</arg_value>)",
    regex.DOTALL,
)
_NATIVE_END = regex.compile(r"\s*+(?:</(?:function|tool_call|invoke)>|<[|｜](?:call|tool.call.end)[|｜]>)")
_ASIDES = {"thought", "thoughts", "reasoning", "id", "type", "index"}


def read_action(source: Source, tools: Tools) -> Meaning:
    """Read what follows an `Action:` marker."""
    if (head := source.sees(_CLEAN_HEAD)) and (tool := tools.get(head[1])):
        source.spans += [("tool", *head.span(1)), ("marker", *head.span(2))]
        source.pos = head.end()
        return [_read_call(source, tool)]
    if (before := source.sees(BEFORE_JSON)) and _OBJECT.match(source.text, before.end()):
        return read_object(source, tools, marked=True)
    start = source.pos
    source.take(_BEFORE_NAME)
    following = find_marker(source.text, source.pos)
    line_end = source.line_end()
    end = min(line_end, following.start) if following else line_end
    name = source.text[source.pos : end].strip()
    if tool := find_tool(name, tools):
        if source.text[start:end].strip(" \r") != tool.name:
            source.repair("tool_name", start, end)
        source.take_until(end, "tool")
        return [_read_after_name(source, tool)]
    head = source.sees(_CALL_HEAD)
    if head and head.end() <= end and (tool := find_tool(head["name"], tools)):
        source.take_until(head.end("name"), "tool")
        source.pos = head.end()
        return [_read_inline_call(source, tool, tools)]
    return _read_no_tool(source, tools, name, end)


def _read_call(source: Source, tool: Tool, marker: Marker | None = None) -> Call:
    start = source.pos
    try:
        value = read_input(source, tool, marker)
    except Unreadable as error:
        raise Unreadable(replace(error.retry, tool=tool.name)) from None
    return _bound(source, tool, value, start)


def _bound(source: Source, tool: Tool, value: Any, start: int) -> Call:
    end, source.pos = source.pos, start
    source.take_until(end, "input")
    return make_call(source, tool, value, start)


def _input_marker(source: Source) -> Marker | None:
    """The `Action Input:` that belongs to the action just read, if there is one."""
    if synonym := source.sees(_INPUT_SYNONYM):
        return Marker("input", synonym.start(), synonym.end(), "line")
    at = source.pos
    while (marker := find_marker(source.text, at)) and marker.kind != "input":
        if marker.place == "line" and marker.kind not in ("object", "noise", "result"):
            return None
        at = marker.end
    return marker


def take_marker(source: Source, marker: Marker) -> None:
    source.pos = marker.start
    written = source.take_until(marker.end, "marker")
    if marker.place != "line" or written not in ("Thought:", "Action:", "Action Input:", "Final Answer:"):
        source.repair("marker_style", marker.start)


def _read_after_name(source: Source, tool: Tool) -> Call:
    start = source.pos
    if marker := _input_marker(source):
        if source.take_until(marker.start, "discarded"):
            source.repair("text_before_input", start)
        take_marker(source, marker)
        return _read_call(source, tool, marker)
    source.take(SPACE)
    if source.sees(BEFORE_JSON) or sees_pairs(source, argument_names(tool)):
        source.repair("no_input_marker", start)
        return _read_call(source, tool)
    following = find_marker(source.text, source.pos)
    if source.truncated and not following:
        raise source.fault("cut_off", start, tool=tool.name)
    between = source.text[source.pos : following.start if following else None].strip("`\r\n ")
    if between and argument_names(tool) and not source.sees(STOP_FRAGMENT):
        raise source.fault("bad_input", start, tool=tool.name)  # this text may be the input
    source.pos = start
    return make_call(source, tool, None, start)


def _read_inline_call(source: Source, tool: Tool, tools: Tools) -> Call:
    """Read `tool(a=1)`, `tool[x]` or `tool {...}`, from just after the name."""
    start = source.pos
    is_aside = source.text[start] == "(" and source.text[start - 1] == " "
    try:
        value = _read_inline_value(source, tool, tools)
    except Unreadable as error:
        raise Unreadable(replace(error.retry, tool=tool.name)) from None
    source.repair("call_syntax", start)
    if not _input_marker(source):
        if is_aside and isinstance(value, str) and source.text[start + 1] not in "\"'":
            raise source.fault("ambiguous_input", start, tool=tool.name)
        return _bound(source, tool, value, start)
    end = source.pos
    call = _read_after_name(source, tool)
    # With an `Action Input:` as well, the brackets are a comment or say the same again.
    if value and not (is_aside and isinstance(value, str)) and make_call(source, tool, value, start) != call:
        source.pos = end
        raise source.fault("ambiguous_input", start, tool=tool.name)
    return call


def _read_inline_value(source: Source, tool: Tool, tools: Tools) -> Any:
    first = source.text[source.pos]
    if first not in "([":
        return (
            read_input(source, tool) if first in '{"' else read_open_ended_pairs(source, argument_names(tool))
        )
    value = read_call_brackets(source, argument_names(tool))
    refuse_leftovers(source, tool)
    if (more := source.sees(_ANOTHER_CALL)) and (not more["name"] or find_tool(more["name"], tools)):
        raise source.fault("ambiguous_input", source.pos)
    return value


def _read_no_tool(source: Source, tools: Tools, name: str, end: int) -> Meaning:
    """The action names no tool. It may be an answer, or say that no tool is needed."""
    start = source.pos
    head = source.sees(_CALL_HEAD)
    if head and fold(head["name"]) in _FINISH and source.text[head.end()] in "([":
        source.pos = head.end()
        return read_finish(source)
    if fold(name) in _FINISH:
        source.take_until(end, "marker")
        source.repair("answer_as_action", start)
        if marker := _input_marker(source):
            take_marker(source, marker)
        return read_answer_input(source)
    if not _NO_ACTION.match(name):
        source.pos = end
        raise unknown_tool(head["name"] if head and head.end() <= end else name, tools, (start, end))
    source.take_until(end, "discarded")
    source.repair("no_action_needed", start)
    if marker := _input_marker(source):
        source.pos = marker.end
        if not name and not NOTHING.fullmatch(source.text[source.pos : source.line_end()]):
            raise source.fault("no_tool", marker.start)
    return None


def read_finish(source: Source) -> str:
    """Read the brackets of `Finish[...]`."""
    start = source.pos
    answer = read_call_brackets(source, ["answer"]) if source.text[start] == "(" else read_bracketed(source)
    if "]" in source.text[source.pos : source.line_end()]:
        raise source.fault("ambiguous_input", start)
    source.spans.append(("answer", start + 1, source.pos - 1))
    source.repair("answer_as_action", start)
    return _answer_text(answer)


def _answer_text(value: Any) -> str:
    value = unwrap_answer(value)
    if value is None or isinstance(value, str):
        return (
            "" if value is None or (type(value) is Bare and value in ("null", "None")) else str(value).strip()
        )
    return json.dumps(bind(value, {}), ensure_ascii=False) if value != {} else ""


def unknown_tool(name: str, tools: Tools, span: tuple[int, int]) -> Unreadable:
    return Unreadable(Retry("unknown_tool", span, name.strip()[:MAX_NAME], nearest(name, tools)))


def read_object(source: Source, tools: Tools, marked: bool) -> Meaning:
    """Read `{"action": ..., "action_input": ...}` and its kin, or a list of them.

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
        elif fold(name) not in _FINISH and not _NO_ACTION.match(name):
            raise unknown_tool(name, tools, (start, source.pos))
        elif fold(name) in _FINISH and not calls:
            source.spans.append(("answer", start, source.pos))
            return _answer_text(given)
    source.spans.append(("input", start, source.pos))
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
    if any(key in members for key in WRAPPERS):
        # Anything else beside the wrapper stays, to be reported as an unknown argument.
        return name, next(iter(rest.values())) if len(rest) == 1 else rest
    if marked or (name_key != "name" and find_tool(name, tools)):
        return name, {key: item for key, item in value.items() if key not in (name_key, "thought")}
    return None


def read_native(source: Source, tools: Tools) -> Meaning:
    """Read what follows a call token such as `<tool_call>` or `[TOOL_CALLS]`."""
    start = source.pos
    if source.sees(BEFORE_JSON):
        return read_object(source, tools, marked=True)
    if not (head := source.take(_NATIVE_NAME)):
        raise source.fault("no_tool", start)
    if not (tool := find_tool(head["name"], tools)):
        raise unknown_tool(head["name"], tools, head.span("name"))
    source.spans.append(("tool", *head.span("name")))
    if source.sees(BEFORE_JSON):
        return [_read_call(source, tool)]
    if source.text.startswith("(", source.pos):
        return [_read_inline_call(source, tool, tools)]
    start = source.pos
    arguments: dict[str, Any] = {}
    while tagged := source.take(_TAGGED):
        put(source, arguments, tagged["key"], Bare(tagged["value"]), tagged.start())
    if not source.sees(_NATIVE_END):
        raise source.fault("bad_input", start, tool=tool.name)
    return [_bound(source, tool, arguments, start)]
