"""Stage 2: find which tool a call names: after `Action:`, in a JSON object, or in a model's own tokens."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import regex

from react.events import Call
from react.parser.binder import (
    MAX_NAME,
    Binder,
    argument_names,
    bind,
    fold,
    is_null,
    nearest,
    same_name,
    usable,
)
from react.parser.dialects import DIALECTS
from react.parser.inputs import (
    BEFORE_JSON,
    NAME_KEYS,
    NOTHING,
    WRAPPERS,
    as_arguments,
    read_bracketed,
    read_call_brackets,
    read_input,
    refuse_leftovers,
)
from react.parser.markers import (
    CALL_CLOSE,
    CALL_OPEN,
    FLAGS,
    NOISE,
    STOP_FRAGMENT,
    Match,
    Pattern,
    any_of,
    line_marker,
)
from react.parser.outcome import Retry, Span, Unreadable
from react.parser.scanner import (
    FINAL_LINE,
    MAX_CALLS,
    Bare,
    Marker,
    Scanner,
    find_marker,
    read_answer,
    restore,
    take_marker,
)
from react.parser.unquoted import read_pairs, sees_pairs
from react.parser.values import decode, read_json
from react.tool import Tool

Tools = Mapping[str, Tool]
Meaning = list[Call] | str | None
"""What an action turned out to be: calls, an answer, or nothing."""

_BEFORE_NAME = regex.compile(r"\s*+(?:```\w*+\h*+\r?\n\s*+)?")
_OBJECT = regex.compile(r"""(?:\[\s*+)?\{++\s*+(?:["'“]|\w++\h?:)""")
# The name in `tool(`, `tool[`, `tool {`, `tool "x"` or `tool a=1`.
_CALL_HEAD = regex.compile(
    r"""(?P<name>\[?[^\n(\[{]{1,200}?)(?:(?=[(\[])|[\h:：,]{0,4}(?=[{"])|[\h:：,]{1,4}(?=\w{1,60}=))"""
)
# `search: tides`, and `search - to find the year`.
_NAME_AND_TEXT = regex.compile(
    r"(?P<name>[^\n:：]{1,200}?)(?:(?P<colon>[:：]\h*+)|\h++[-–—]\h|\h++(?=\#\h))"
    r"(?=(?P<purpose>\#\h|(?:to|for|because|I|[Ww]e|[Tt]his|[Ii]t)[\h'])|\S)"
)
_INPUT_SYNONYM = regex.compile(
    r"\s*+[-*\h]*+(?:input|arguments|args|parameters|输入|参数)\**+[:：]\**+", FLAGS
)
_ANOTHER_CALL = regex.compile(r"[\s,;`]*+(?:(?:and|then)\h)?(?P<name>[\w.]++)(?=[(\[])")
# Signs that the closing bracket was not the end, as in `calculator(2) * 3`.
_REST_OF_INPUT = regex.compile(
    r"\h*+[-+*/^]\h?[\d(]|\h++or\h[\w.]++[(\[]"
    r"|(?!(?<=\)),?(?:\]|(?<=print\(.{1,2000})\))\h*+(?:\r?$|<))[^\n()\[\]]*+[)\]]",  # but a list may end
    FLAGS,
)
_QUOTED_ANSWER = regex.compile(r'\["[^"\\]*+"\]')
_MAY_INTERRUPT = ("object", "noise", "thought")
_WORD = regex.compile(r"\w++(?:[.-]\w++)*+")


def read_action(scan: Scanner, tools: Tools) -> Meaning:
    """Read what follows an `Action:` marker."""
    if (before := scan.sees(BEFORE_JSON)) and _OBJECT.match(scan.text, before.end()):
        return read_object(scan, tools, marked=True)
    start = scan.pos
    scan.take(_BEFORE_NAME)
    end = _end_of_name(scan, tools)
    name = scan.text[scan.pos : end].strip()
    opens_input = name.endswith(("(", "[", "{")) and name not in tools
    if not opens_input and (tool := find_tool(name, tools)):
        if scan.text[start:end].strip(" \r") != tool.name:
            scan.repair("tool_name", start, end)
        scan.take_until(end, "tool")
        with about(tool):
            return [_read_after_name(scan, tool, tools)]
    head = scan.sees(_CALL_HEAD)
    tool = find_tool(head["name"], tools) if head and head.end() <= end else None
    # A `Finish` that is listed with no arguments is the old way to give the answer.
    if head and tool and (argument_names(tool) or not means_answer(tool.name)):
        scan.take_until(head.end("name"), "tool")
        scan.pos = head.end()
        return read_inline_calls(scan, tool, tools)
    if (head := scan.sees(_NAME_AND_TEXT)) and head.end() < end and (tool := find_tool(head["name"], tools)):
        scan.take_until(head.end("name"), "tool")
        with about(tool):
            return [_read_text_after_name(scan, tool, tools, head)]
    return _read_no_tool(scan, tools, name, end)


def _end_of_name(scan: Scanner, tools: Tools) -> int:
    """The end of the line, or a marker on it that is outside brackets."""
    text, start, end = scan.text, scan.pos, scan.line_end()
    if text[start:end].strip() in tools or not (marker := find_marker(text, start, end)):
        return end
    name = text[start : marker.start]
    return end if name.count("(") + name.count("[") > name.count(")") + name.count("]") else marker.start


@contextmanager
def about(tool: Tool) -> Iterator[None]:
    """A fault in an input names the tool, so that feedback can show a correct call of it."""
    try:
        yield
    except Unreadable as error:
        raise Unreadable(replace(error.retry, tool=tool.name)) from None


def read_call(scan: Scanner, tool: Tool, marker: Marker | None = None) -> Call:
    start = scan.pos
    scan.skip_space()
    if not scan.text.startswith("{", scan.pos) or (value := scan.take_json()) is None:
        scan.pos = start
        value = read_input(scan, tool, marker)
    elif scan.pos < len(scan.text):
        refuse_leftovers(scan, tool)
    return take_call(scan, tool, value, start)


def take_call(scan: Scanner, tool: Tool, value: Any, start: int) -> Call:
    """Label the text from `start` to here as the input, and bind the value that was read from it."""
    end, scan.pos = scan.pos, start
    scan.take_until(end, "input")
    return make_call(scan, tool, value, start)


def _input_marker(scan: Scanner) -> Marker | None:
    """The `Action Input:` that belongs to the action just read, if there is one."""
    if synonym := scan.sees(_INPUT_SYNONYM):
        return Marker("input", synonym.start(), synonym.end(), "line")
    at = scan.pos
    while (marker := find_marker(scan.text, at, scan.pos + 2000)) and marker.kind != "input":
        if marker.kind == "action" or (marker.place == "line" and marker.kind not in _MAY_INTERRUPT):
            return None
        at = marker.end
    if marker and scan.text.endswith("`", scan.pos, marker.start):  # which is no part of the input
        shut = scan.text.startswith("`", marker.end)
        return marker._replace(start=marker.start - 1, end=marker.end + shut, open_bold="" if shut else "`")
    return marker


def _read_after_name(scan: Scanner, tool: Tool, tools: Tools) -> Call:
    start = scan.pos
    if marker := _input_marker(scan):
        if between := scan.take_until(marker.start, "discarded"):
            if any(word in tools and word != tool.name for word in _WORD.findall(between)):
                raise scan.fault("ambiguous_action", start)  # "No, the calculator."
            scan.repair("text_before_input", start)
        take_marker(scan, marker)
        return read_call(scan, tool, marker)
    scan.skip_space()
    if scan.sees(BEFORE_JSON) or sees_pairs(scan, argument_names(tool)):
        scan.repair("no_input_marker", start)
        return read_call(scan, tool)
    following = find_marker(scan.text, scan.pos)
    if scan.truncated and not following:
        raise scan.fault("cut_off", start)
    between = scan.text[scan.pos : following.start if following else None].strip("`\r\n ")
    if between and argument_names(tool) and not scan.sees(STOP_FRAGMENT):
        raise scan.fault("bad_input", start)  # this text may be the input
    scan.pos = start
    return make_call(scan, tool, None, start)


def _read_text_after_name(scan: Scanner, tool: Tool, tools: Tools, head: Match) -> Call:
    """The rest of the line says why the tool is called, or after a colon it is the input."""
    start, has_marker = scan.pos, _input_marker(scan)
    if head["purpose"] and has_marker:
        return _read_after_name(scan, tool, tools)
    declined = means_no_action(scan.text[head.end() : scan.line_end()])
    if head["purpose"] or has_marker or declined or not head["colon"]:
        raise scan.fault("bad_input", start)
    scan.pos = head.end()
    scan.repair("call_syntax", start)
    return read_call(scan, tool)


def read_inline_calls(scan: Scanner, tool: Tool, tools: Tools) -> list[Call]:
    """Read `tool(a=1)`, `tool[x]` or `tool {...}` from just after the name, and any more that follow it."""
    calls = []
    while True:
        with about(tool):
            calls.append(_read_inline_call(scan, tool, tools))
        if len(calls) > MAX_CALLS or not (more := scan.take(_ANOTHER_CALL)):
            return calls
        if not (another := find_tool(more["name"], tools)):
            raise unknown_tool(more["name"], tools, more.span("name"))
        scan.mark("tool", *more.span("name"))
        tool = another


def _read_inline_call(scan: Scanner, tool: Tool, tools: Tools) -> Call:
    start = scan.pos
    value = _read_inline_value(scan, tool)
    scan.repair("call_syntax", start)
    # As in `search (to find the year)`.
    is_comment = (
        scan.text.startswith(" (", start - 1) and isinstance(value, str) and scan.text[start + 1] != '"'
    )
    marker = _input_marker(scan)
    if marker and (is_comment or not value):
        return _read_after_name(scan, tool, tools)
    if is_comment:
        raise scan.fault("ambiguous_input", start)
    call = take_call(scan, tool, value, start)
    if marker and NOTHING.fullmatch(rest := scan.text[marker.end :].partition("\n")[0]) and rest.strip():
        scan.take_until(marker.end + len(rest), "discarded")
    elif marker and _read_after_name(scan, tool, tools) != call:
        raise scan.fault("ambiguous_input", start)
    return call


def _read_inline_value(scan: Scanner, tool: Tool) -> Any:
    first = scan.text[scan.pos]
    if first in '{"':
        return read_input(scan, tool)
    if first not in "([":
        return read_pairs(scan, argument_names(tool))
    value = read_call_brackets(scan, argument_names(tool))
    refuse_leftovers(scan, tool)
    if scan.sees(_REST_OF_INPUT):
        raise scan.fault("ambiguous_input", scan.pos)
    return value


def _read_no_tool(scan: Scanner, tools: Tools, name: str, end: int) -> Meaning:
    """The action names no tool. It may be an answer, or say that no tool is needed."""
    start = scan.pos
    head = scan.sees(_CALL_HEAD)
    if head and means_answer(head["name"]) and scan.text[head.end()] in "([":
        scan.pos = head.end()
        return read_finish(scan)
    if means_answer(name):
        scan.take_until(end, "marker")
        scan.repair("answer_as_action", start)
        if marker := _input_marker(scan):
            take_marker(scan, marker)
        return read_answer_input(scan)
    if not means_no_action(name):
        scan.pos = end
        raise unknown_tool(head["name"] if head and head.end() <= end else name, tools, (start, end))
    scan.take_until(end, "discarded")
    scan.repair("no_action_needed", start)
    if marker := _input_marker(scan):
        scan.pos = marker.end
        if not name and not NOTHING.fullmatch(scan.text[scan.pos : scan.line_end()]):
            raise scan.fault("no_tool", marker.start)
    return None


def read_finish(scan: Scanner) -> str:
    """Read the brackets of `Finish[...]`."""
    start = scan.pos
    is_call = scan.text[start] == "(" or scan.sees(_QUOTED_ANSWER)
    answer = read_call_brackets(scan, ["answer"]) if is_call else read_bracketed(scan)
    if "]" in scan.text[scan.pos : scan.line_end()]:
        raise scan.fault("ambiguous_input", start)
    scan.mark("answer", start + 1, scan.pos - 1)
    scan.repair("answer_as_action", start)
    return answer_text(answer)


def make_call(scan: Scanner, tool: Tool, value: Any, start: int) -> Call:
    """Bind `value`, which was read from `start` to here."""
    binder = Binder(tool.parameters)
    arguments: dict[str, Any] = {}
    try:
        if isinstance(value, dict) and value.keys() <= set(argument_names(tool)):
            arguments = value
        else:
            arguments = as_arguments(value, scan.text[start : scan.pos], tool, binder.repairs)
        call = Call(tool.name, restore(binder.bind(arguments, tool.parameters)))
    except Unreadable as error:
        retry = replace(error.retry, span=(start, scan.pos), tool=tool.name, given=usable(arguments, tool))
        raise Unreadable(retry) from None
    for name in dict.fromkeys(binder.repairs):
        scan.repair(name, start)
    return call


# A JSON object that describes a call

_METADATA = {"thought", "thoughts", "reasoning", "id", "tool_call_id", "type", "index", "step", "observation"}


def read_object(scan: Scanner, tools: Tools, marked: bool = False) -> Meaning:
    """Read one such object, or a list of them.

    Where no marker announced it, an object that describes no call is only text, and None is returned.
    """
    scan.take(BEFORE_JSON)
    start = scan.pos
    value = read_json(scan)
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    parts = [_name_and_input(item, tools, marked) for item in (value if isinstance(value, list) else [value])]
    if not parts or None in parts:
        if marked or any(parts):
            raise scan.fault("no_tool", start)
        return None
    scan.repair("call_object", start)
    calls: list[Call] = []
    for name, given in filter(None, parts):
        if tool := find_tool(name, tools):
            calls.append(make_call(scan, tool, given, start))
        elif not means_answer(name) and not means_no_action(name):
            raise unknown_tool(name, tools, (start, scan.pos))
        elif means_answer(name) and not calls:
            scan.mark("answer", start, scan.pos)
            return answer_text(given)
    scan.mark("input", start, scan.pos)
    if calls:
        refuse_leftovers(scan, tools[calls[-1].tool])
    return calls


def _name_and_input(value: Any, tools: Tools, marked: bool) -> tuple[str, Any] | None:
    if not isinstance(value, dict):
        return None
    members = {key.replace("\\", "").replace(" ", "_").lower(): key for key in value}
    rest = {key: value[key] for plain, key in members.items() if plain not in _METADATA}
    if (
        len(rest) == 1
        and isinstance(inner := next(iter(rest.values())), dict)
        and members.keys() & {"function", "action"}
    ):
        return _name_and_input(inner, tools, marked)
    name_key = next((members[key] for key in NAME_KEYS if isinstance(value.get(members.get(key)), str)), None)
    if name_key is None:
        if len(value) == 1 and (name := next(iter(value))) in tools and isinstance(value[name], dict):
            return name, value[name]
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


# A call in a model's own tokens

_SEPARATOR = any_of([*(row.separator for row in DIALECTS), NOISE])
_BEFORE_CALL = regex.compile(rf"(?:\s*+(?:{CALL_OPEN}|(?!\w++[^\w<:]){_SEPARATOR}|call:|print\())*+", FLAGS)
_NATIVE_NAME = regex.compile(r"""\s*+\[?\s*+"?(?P<name>[\w.-]++)"?(?::\d++)?(?:\h\w++="[^"\n]*+")*+>?""")
_AFTER_NAME = regex.compile(rf"(?:\s*+(?!{CALL_CLOSE})(?P<separator>{_SEPARATOR}))*+", FLAGS)
_END_OF_LIST = regex.compile(r"\s*+,?\s*+[\])]")
_ARGUMENT_TAGS = [(regex.compile(row.argument[0]), row.argument[1]) for row in DIALECTS if row.argument[0]]
_END_OF_CALL = regex.compile(rf"(?:\s*+(?!{CALL_CLOSE}){NOISE})*+\s*+{CALL_CLOSE}", FLAGS)


def read_native(scan: Scanner, tools: Tools) -> Meaning:
    """Read what follows a dialect's `call`, such as `<tool_call>` or `[TOOL_CALLS]`."""
    start = scan.pos
    scan.take(_BEFORE_CALL)
    head = scan.sees(_NATIVE_NAME)
    if not head and scan.sees(BEFORE_JSON):
        return read_object(scan, tools, marked=True)
    if not head:
        raise scan.fault("no_tool", start)
    scan.pos = head.end()
    if not (tool := find_tool(head["name"], tools)):
        raise unknown_tool(head["name"], tools, head.span("name"))
    scan.mark("tool", *head.span("name"))
    if scan.text.startswith("(", scan.pos):
        calls = read_inline_calls(scan, tool, tools)
        scan.take(_END_OF_LIST)
        return calls
    scan.take(_AFTER_NAME)
    with about(tool):
        if scan.sees(BEFORE_JSON) or scan.text.endswith("_input>", 0, scan.pos):
            return [read_call(scan, tool)]
        start = scan.pos
        return [take_call(scan, tool, _read_tagged(scan, tool), start)]


def _read_tagged(scan: Scanner, tool: Tool) -> dict[str, Any]:
    """Read arguments that each stand between tags. Nothing in a value is escaped, so tags must pair up."""
    text, start, names = scan.text, scan.pos, argument_names(tool)
    arguments: dict[str, Any] = {}
    unpaired = False
    while len(arguments) <= MAX_CALLS and (found := _next_argument(scan)):
        opening, closing = found
        if not (close := closing.search(text, opening.end())):
            scan.pos = len(text)
            raise scan.fault("bad_input", start)
        scan.pos = close.end()
        inner = opening.re.finditer(text, opening.end(), close.start())
        if opening["key"] in arguments or any(
            tag["key"] in names or tag[0] != f"<{tag['key']}>" for tag in inner
        ):
            raise scan.fault("ambiguous_input", start)
        value = regex.sub(r"\A\r?\n|\r?\n\Z", "", text[opening.end() : close.start()])
        arguments[opening["key"]] = value if opening.groupdict().get("text") else Bare(value)
        unpaired = len(closing.findall(text, scan.pos)) > len(opening.re.findall(text, scan.pos))
    if unpaired or not scan.sees(_END_OF_CALL):
        raise scan.fault("ambiguous_input" if unpaired else "bad_input", start)
    return arguments


def _next_argument(scan: Scanner) -> tuple[Match, Pattern] | None:
    """The tag that opens an argument here, and the pattern of the one that closes it."""
    scan.skip_space()
    for opening, closing in _ARGUMENT_TAGS:
        if tag := scan.sees(opening):
            return tag, regex.compile(closing.replace("KEY", regex.escape(tag["key"])))
    return None


# An answer written as a call
_AFTER_INPUT = regex.compile(rf"{line_marker('observation', 'final')}|^Observation\s*+\Z", FLAGS)
_ANSWER_KEY = regex.compile("answer|final_answer|text|response|message|content|input|output|result")


def read_answer_input(scan: Scanner) -> str | None:
    """Read the input of `Action: Final Answer`. None if the answer proper is still to come."""
    after = _AFTER_INPUT.search(scan.text, scan.pos)
    if after and FINAL_LINE.search(scan.text, after.start()):
        return None
    scan.skip_space()
    answer = read_answer(scan, limit=after.start() if after else None)
    # Prose may follow an object. After a string it shows that the quotes belong to the answer.
    written = answer.partition("\n\n")[0] if answer.startswith("{") else answer
    if answer[:1] in ('"', "'", "{", "“") and isinstance(inner := unwrap_answer(decode(written)), str):
        return str(inner).strip()
    return "" if answer in ("{}", "None", "N/A", "null") else answer


def unwrap_answer(value: Any) -> Any:
    """The text of `{"answer": "..."}`. Any other value is returned as it is."""
    if isinstance(value, dict) and len(value) == 1 and _ANSWER_KEY.fullmatch(next(iter(value))):
        return next(iter(value.values()))
    return value


def answer_text(value: Any) -> str:
    """An answer that was given as a JSON value."""
    value = unwrap_answer(value)
    if is_null(value) or value == {}:
        return ""
    return str(value).strip() if isinstance(value, str) else json.dumps(bind(value, {}), ensure_ascii=False)


# A tool's name. Its styling may differ; its letters may not.

_PREFIX = regex.compile(
    r"""[\s*`"'\[]*+(?:(?:functions?|tools?|default_api)\.|(?:tool[\h_]?name|tool|name|工具名?称?)\h?[:：=])""",
    regex.IGNORECASE,
)
_NO_ACTION = regex.compile(
    r"[\s*`\"'(\[]*+(?:$|-$|(?:none|null|n/?a|nothing|no|not\ needed|not\ required)(?![\w-])"
    r"|(?:I\ )?(?:do\ not|don't)\ need|(?:respond|reply|answer)(?:\ to)?(?:\ the\ user)?\ directly"
    r"|direct\ (?:answer|response|reply)|(?:provide|give)\ (?:the\ |a\ )?(?:final\ )?answer"
    r"|无(?:$|需|[。（(])|不需要|直接回答)",
    regex.IGNORECASE,
)


def find_tool(written: str, tools: Tools) -> Tool | None:
    if written in tools or len(written) > MAX_NAME:
        return tools.get(written)
    name = same_name(written, tools)
    if name is None and (prefix := _PREFIX.match(written)):
        name = same_name(written[prefix.end() :].strip(), tools)
    return None if name is None else tools[name]


def means_answer(written: str) -> bool:
    return fold(written[:MAX_NAME]) in ("finalanswer", "finish", "answer", "final", "最终答案")


def means_no_action(written: str) -> bool:
    return bool(_NO_ACTION.match(written))


def unknown_tool(written: str, tools: Tools, span: Span) -> Unreadable:
    return Unreadable(Retry("unknown_tool", span, written.strip()[:MAX_NAME], nearest(written, tools)))
