"""Read what follows `Action:`: a tool's name and its input, or an answer that is dressed as an action."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from react.events import Call
from react.parser.answers import answer_text, read_answer_input
from react.parser.calls.objects import Meaning, read_object
from react.parser.inputs.arguments import NOTHING, argument_names, make_call
from react.parser.inputs.brackets import read_bracketed, read_call_brackets
from react.parser.inputs.forms import BEFORE_JSON, read_input, refuse_leftovers
from react.parser.inputs.pairs import read_pairs, sees_pairs
from react.parser.inputs.unquoted import STOP_FRAGMENT
from react.parser.markers import FLAGS, Marker, find_marker, take_marker
from react.parser.names import Tools, find_tool, means_answer, means_no_action, unknown_tool
from react.parser.outcome import Unreadable
from react.parser.source import MAX_CALLS, Source
from react.text.patterns import Match, lazy_pattern
from react.tool import Tool

_BEFORE_NAME = lazy_pattern(r"\s*+(?:```\w*+\h*+\r?\n\s*+)?")
_OBJECT = lazy_pattern(r"""(?:\[\s*+)?\{++\s*+(?:["'“]|\w++\h?:)""")
# The name in `tool(`, `tool[`, `tool {`, `tool "x"` or `tool a=1`.
_CALL_HEAD = lazy_pattern(
    r"""(?P<name>\[?[^\n(\[{]{1,200}?)(?:(?=[(\[])|[\h:：,]{0,4}(?=[{"])|[\h:：,]{1,4}(?=\w{1,60}=))"""
)
# `search: tides`, and `search - to find the year`.
_NAME_AND_TEXT = lazy_pattern(
    r"(?P<name>[^\n:：]{1,200}?)(?:(?P<colon>[:：]\h*+)|\h++[-–—]\h|\h++(?=\#\h))"
    r"(?=(?P<purpose>\#\h|(?:to|for|because|I|[Ww]e|[Tt]his|[Ii]t)[\h'])|\S)"
)
_INPUT_SYNONYM = lazy_pattern(
    r"\s*+[-*\h]*+(?:input|arguments|args|parameters|输入|参数)\**+[:：]\**+", FLAGS
)
_ANOTHER_CALL = lazy_pattern(r"[\s,;`]*+(?:(?:and|then)\h)?(?P<name>[\w.]++)(?=[(\[])")
# Signs that the closing bracket was not the end, as in `calculator(2) * 3`.
_REST_OF_INPUT = lazy_pattern(
    r"\h*+[-+*/^]\h?[\d(]|(?!(?<=\))\]\h*+\r?$)[^\n()\[\]]*+[)\]]|\h++or\h[\w.]++[(\[]", FLAGS
)
_QUOTED_ANSWER = lazy_pattern(r'\["[^"\\]*+"\]')
_MAY_INTERRUPT = ("object", "noise", "thought")
_WORD = lazy_pattern(r"\w++(?:[.-]\w++)*+")


def read_action(source: Source, tools: Tools) -> Meaning:
    """Read what follows an `Action:` marker."""
    if (before := source.sees(BEFORE_JSON)) and _OBJECT.match(source.text, before.end()):
        return read_object(source, tools, marked=True)
    start = source.pos
    source.take(_BEFORE_NAME)
    end = _end_of_name(source, tools)
    name = source.text[source.pos : end].strip()
    opens_input = name.endswith(("(", "[", "{")) and name not in tools
    if not opens_input and (tool := find_tool(name, tools)):
        if source.text[start:end].strip(" \r") != tool.name:
            source.repair("tool_name", start, end)
        source.take_until(end, "tool")
        with about(tool):
            return [_read_after_name(source, tool, tools)]
    head = source.sees(_CALL_HEAD)
    tool = find_tool(head["name"], tools) if head and head.end() <= end else None
    # A `Finish` that is listed with no arguments is the old way to give the answer.
    if head and tool and (argument_names(tool) or not means_answer(tool.name)):
        source.take_until(head.end("name"), "tool")
        source.pos = head.end()
        return read_inline_calls(source, tool, tools)
    if (
        (head := source.sees(_NAME_AND_TEXT))
        and head.end() < end
        and (tool := find_tool(head["name"], tools))
    ):
        source.take_until(head.end("name"), "tool")
        with about(tool):
            return [_read_text_after_name(source, tool, tools, head)]
    return _read_no_tool(source, tools, name, end)


def _end_of_name(source: Source, tools: Tools) -> int:
    """The end of the line, or a marker on it that is outside brackets."""
    text, start, end = source.text, source.pos, source.line_end()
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


def read_call(source: Source, tool: Tool, marker: Marker | None = None) -> Call:
    start = source.pos
    return take_call(source, tool, read_input(source, tool, marker), start)


def take_call(source: Source, tool: Tool, value: Any, start: int) -> Call:
    """Label the text from `start` to here as the input, and bind the value that was read from it."""
    end, source.pos = source.pos, start
    source.take_until(end, "input")
    return make_call(source, tool, value, start)


def _input_marker(source: Source) -> Marker | None:
    """The `Action Input:` that belongs to the action just read, if there is one."""
    if synonym := source.sees(_INPUT_SYNONYM):
        return Marker("input", synonym.start(), synonym.end(), "line")
    at = source.pos
    while (marker := find_marker(source.text, at, source.pos + 2000)) and marker.kind != "input":
        if marker.kind == "action" or (marker.place == "line" and marker.kind not in _MAY_INTERRUPT):
            return None
        at = marker.end
    if marker and source.text.endswith("`", source.pos, marker.start):  # which is no part of the input
        shut = source.text.startswith("`", marker.end)
        return marker._replace(start=marker.start - 1, end=marker.end + shut, open_bold="" if shut else "`")
    return marker


def _read_after_name(source: Source, tool: Tool, tools: Tools) -> Call:
    start = source.pos
    if marker := _input_marker(source):
        if between := source.take_until(marker.start, "discarded"):
            if any(word in tools and word != tool.name for word in _WORD.findall(between)):
                raise source.fault("ambiguous_action", start)  # "No, the calculator."
            source.repair("text_before_input", start)
        take_marker(source, marker)
        return read_call(source, tool, marker)
    source.skip_space()
    if source.sees(BEFORE_JSON) or sees_pairs(source, argument_names(tool)):
        source.repair("no_input_marker", start)
        return read_call(source, tool)
    following = find_marker(source.text, source.pos)
    if source.truncated and not following:
        raise source.fault("cut_off", start)
    between = source.text[source.pos : following.start if following else None].strip("`\r\n ")
    if between and argument_names(tool) and not source.sees(STOP_FRAGMENT):
        raise source.fault("bad_input", start)  # this text may be the input
    source.pos = start
    return make_call(source, tool, None, start)


def _read_text_after_name(source: Source, tool: Tool, tools: Tools, head: Match) -> Call:
    """The rest of the line says why the tool is called, or after a colon it is the input."""
    start, has_marker = source.pos, _input_marker(source)
    if head["purpose"] and has_marker:
        return _read_after_name(source, tool, tools)
    declined = means_no_action(source.text[head.end() : source.line_end()])
    if head["purpose"] or has_marker or declined or not head["colon"]:
        raise source.fault("bad_input", start)
    source.pos = head.end()
    source.repair("call_syntax", start)
    return read_call(source, tool)


def read_inline_calls(source: Source, tool: Tool, tools: Tools) -> list[Call]:
    """Read `tool(a=1)`, `tool[x]` or `tool {...}` from just after the name, and any more that follow it."""
    calls = []
    while True:
        with about(tool):
            calls.append(_read_inline_call(source, tool, tools))
        if len(calls) > MAX_CALLS or not (more := source.take(_ANOTHER_CALL)):
            return calls
        if not (another := find_tool(more["name"], tools)):
            raise unknown_tool(more["name"], tools, more.span("name"))
        source.mark("tool", *more.span("name"))
        tool = another


def _read_inline_call(source: Source, tool: Tool, tools: Tools) -> Call:
    start = source.pos
    value = _read_inline_value(source, tool)
    source.repair("call_syntax", start)
    # As in `search (to find the year)`.
    is_comment = (
        source.text.startswith(" (", start - 1) and isinstance(value, str) and source.text[start + 1] != '"'
    )
    marker = _input_marker(source)
    if marker and (is_comment or not value):
        return _read_after_name(source, tool, tools)
    if is_comment:
        raise source.fault("ambiguous_input", start)
    call = take_call(source, tool, value, start)
    if marker and NOTHING.fullmatch(rest := source.text[marker.end :].partition("\n")[0]) and rest.strip():
        source.take_until(marker.end + len(rest), "discarded")
    elif marker and _read_after_name(source, tool, tools) != call:
        raise source.fault("ambiguous_input", start)
    return call


def _read_inline_value(source: Source, tool: Tool) -> Any:
    first = source.text[source.pos]
    if first in '{"':
        return read_input(source, tool)
    if first not in "([":
        return read_pairs(source, argument_names(tool))
    value = read_call_brackets(source, argument_names(tool))
    refuse_leftovers(source, tool)
    if source.sees(_REST_OF_INPUT):
        raise source.fault("ambiguous_input", source.pos)
    return value


def _read_no_tool(source: Source, tools: Tools, name: str, end: int) -> Meaning:
    """The action names no tool. It may be an answer, or say that no tool is needed."""
    start = source.pos
    head = source.sees(_CALL_HEAD)
    if head and means_answer(head["name"]) and source.text[head.end()] in "([":
        source.pos = head.end()
        return read_finish(source)
    if means_answer(name):
        source.take_until(end, "marker")
        source.repair("answer_as_action", start)
        if marker := _input_marker(source):
            take_marker(source, marker)
        return read_answer_input(source)
    if not means_no_action(name):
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
    is_call = source.text[start] == "(" or source.sees(_QUOTED_ANSWER)
    answer = read_call_brackets(source, ["answer"]) if is_call else read_bracketed(source)
    if "]" in source.text[source.pos : source.line_end()]:
        raise source.fault("ambiguous_input", start)
    source.mark("answer", start + 1, source.pos - 1)
    source.repair("answer_as_action", start)
    return answer_text(answer)
