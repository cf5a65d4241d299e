"""Read the brackets of `tool(...)` and `tool[...]`."""

from collections.abc import Collection
from typing import Any

import regex

from react.parser.inputs.pairs import EXPRESSION, KEY, SEPARATOR, read_pairs, sees_pairs
from react.parser.inputs.sloppy_json import read_any
from react.parser.inputs.strings import read_string
from react.parser.names import same_name
from react.parser.source import Source
from react.text.patterns import lazy_pattern

POSITIONAL = "\0"
"""The key of the one value in `tool("x", b=2)` that has no name."""

_BRACKET = {"(": lazy_pattern(r"[()]"), "[": lazy_pattern(r"[\[\]]")}
_CLOSING = lazy_pattern(r"\s*+,?\s*+([)\]])")
_QUOTED_CALL = lazy_pattern(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\s*+[,)\]]""", regex.DOTALL)


def read_call_brackets(source: Source, names: Collection[str]) -> Any:
    """Read from the `(` or `[` after a tool's name to its partner."""
    start = source.pos
    closer = ")" if source.text[start] == "(" else "]"
    source.pos += 1
    source.skip_space()
    value: Any
    if source.text.startswith(closer, source.pos):
        value = {}
    elif sees_pairs(source, names) or (closer == ")" and (key := source.sees(KEY)) and key["sign"] == "="):
        value = read_pairs(source, names, closer)
    elif source.text.startswith("{", source.pos):
        value = read_any(source)
    elif source.sees(_QUOTED_CALL):
        value = read_string(source)
        source.take(SEPARATOR)
        if source.sees(KEY):
            value = {POSITIONAL: value, **read_pairs(source, names, closer)}
    else:
        source.pos = start
        text = read_bracketed(source)
        if closer == ")" and (text in names or EXPRESSION.match(text)):
            raise source.fault("bad_input", start)
        return text
    if not (closing := source.take(_CLOSING)) or closing[1] != closer:
        raise source.fault("bad_input", start)
    return value


def read_arguments_in(text: str, tool: str, names: Collection[str]) -> Any:
    """The pairs or the call of `tool` that a string holds, or None if it is only text."""
    source = Source(text.strip())
    key = source.sees(KEY)
    if key and same_name(key["key"], names):
        value = read_pairs(source, names)
    elif source.text.startswith(f"{tool}("):
        source.pos = len(tool)
        value = read_call_brackets(source, names)
    else:
        return None
    if source.pos < len(source.text):
        raise source.fault("ambiguous_input", source.pos)
    return value


def read_bracketed(source: Source) -> str:
    """Read the text between the bracket that is here and its partner."""
    start, depth = source.pos, 0
    opener = source.text[start]
    for bracket in _BRACKET[opener].finditer(source.text, start):
        depth += 1 if bracket[0] == opener else -1
        if depth == 0:
            source.pos = bracket.end()
            return source.text[start + 1 : bracket.start()].strip()
    source.pos = len(source.text)
    raise source.fault("bad_input", start)
