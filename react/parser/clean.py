"""A short cut for the usual reply: one call, exactly as the prompt asked for it.

It gives what the full reading would give, as a test checks, and leaves anything else to that.
"""

import re

from react.events import Call
from react.parser.binder import Binder
from react.parser.inputs.sloppy_json import STRICT_JSON
from react.parser.names import Tools
from react.parser.outcome import Actions, Piece

_PLAIN = re.compile(r"(?!\s)[^\n:：<\[{◁`]{0,4000}+(?<!\s)")
# The input has no escapes.
_CLEAN = re.compile(r"(?:Thought: ([^\n]++)\n)?Action: ([\w.-]++)\nAction Input: (\{[^\\\n]{1,3000}+)")


def is_plain(thought: str) -> bool:
    """Whether it has nothing that a marker needs, and no space around it."""
    return _PLAIN.fullmatch(thought) is not None and "assistant" not in thought.lower()


def read_clean(reply: str, tools: Tools) -> Actions | None:
    found = _CLEAN.fullmatch(reply)
    if found is None:
        return None
    thought, name, written = found.groups("")
    if (tool := tools.get(name)) is None or not is_plain(thought):
        return None
    binder = Binder(tool.parameters)
    try:
        value, length = STRICT_JSON.raw_decode(written)
        arguments = binder.bind(value, tool.parameters)
    except (ValueError, RecursionError):
        return None
    if length < len(written) or binder.repairs:
        return None
    start, end = found.span(2)
    spans: tuple[Piece, ...] = (
        ("marker", start - len("Action: "), start - 1),
        ("tool", start, end),
        ("marker", end + 1, found.start(3) - 1),
        ("input", *found.span(3)),
    )
    if thought:
        spans = (("marker", 0, len("Thought:")), ("thought", *found.span(1)), *spans)
    return Actions((Call(tool.name, arguments),), thought, (), spans)
