"""Read a call in a model's own tokens: Qwen, Mistral, Llama, DeepSeek, Kimi, GLM or gpt-oss."""

from typing import Any

import regex

from react.events import Call
from react.parser.calls.actions import about, read_call, read_inline_calls, take_call
from react.parser.calls.objects import Meaning, read_object
from react.parser.inputs.forms import BEFORE_JSON
from react.parser.inputs.sloppy_json import Bare, put
from react.parser.names import Tools, find_tool, unknown_tool
from react.parser.source import Source
from react.text.patterns import lazy_pattern
from react.tool import Tool

_NAME = lazy_pattern(
    r"""\s*+(?:function<｜tool▁sep｜>|<function=)?"?(?P<name>[\w.-]++)"?(?::\d++)?>?"""
    r"(?:\s*+(?:<\|channel\|>\w++|<[|｜](?!call\||tool.call.end)[\w▁]++[|｜]>|json|code|\[CALL_ID\]\w++|\[ARGS\]))*+"
)
_TAGGED = lazy_pattern(
    r"""\s*+<(?:parameter(?:=|\ name=)"?(?P<key>\w++)"?>(?:\r?\n)?(?P<value>.*?)(?:\r?\n)?</parameter>"""
    r"|arg_key>(?P<key>\w++)</arg_key>\s*+<arg_value>(?P<value>.*?)</arg_value>)",
    regex.DOTALL,
)
_END = lazy_pattern(r"\s*+(?:</(?:function|tool_call|invoke)>|<[|｜](?:call|tool.call.end)[|｜]>)")


def read_tokens(source: Source, tools: Tools) -> Meaning:
    """Read what follows a call token such as `<tool_call>` or `[TOOL_CALLS]`."""
    start = source.pos
    if source.sees(BEFORE_JSON):
        return read_object(source, tools, marked=True)
    if not (head := source.take(_NAME)):
        raise source.fault("no_tool", start)
    if not (tool := find_tool(head["name"], tools)):
        raise unknown_tool(head["name"], tools, head.span("name"))
    source.mark("tool", *head.span("name"))
    if source.text.startswith("(", source.pos):
        return read_inline_calls(source, tool, tools)
    with about(tool):
        return [read_call(source, tool) if source.sees(BEFORE_JSON) else _read_tagged(source, tool)]


def _read_tagged(source: Source, tool: Tool) -> Call:
    start = source.pos
    arguments: dict[str, Any] = {}
    while tagged := source.take(_TAGGED):
        put(source, arguments, tagged["key"], Bare(tagged["value"]), tagged.start())
    if not source.sees(_END):
        raise source.fault("bad_input", start)
    return take_call(source, tool, arguments, start)
