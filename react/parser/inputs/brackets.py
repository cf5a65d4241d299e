"""Read the brackets of `tool(...)` and `tool[...]`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import regex

from react.parser.inputs.pairs import EXPRESSION, KEY, read_pairs, sees_pairs
from react.parser.inputs.sloppy_json import read_any
from react.parser.names import same_name
from react.parser.source import Source
from react.text.patterns import lazy_pattern

_BRACKET = {"(": lazy_pattern(r"[()]"), "[": lazy_pattern(r"[\[\]]")}
_CLOSING = lazy_pattern(r"\s*+,?\s*+([)\]])")
_QUOTED = lazy_pattern(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\s*+[,)\]]""", regex.DOTALL)
_LITERAL = r"(?:-?\d++(?:\.\d++)?|[Tt]rue|[Ff]alse|None|null|\[[^\]\[]*+\])"
_FIRST_LITERAL = lazy_pattern(rf"{_LITERAL},\s")  # `1,000` is one number
_LATER_LITERAL = lazy_pattern(rf"{_LITERAL}\s*+[,)\]]")
_COMMA = lazy_pattern(r"\s*+,\s*+")


@dataclass(frozen=True)
class Positional:
    """The arguments of `tool("x", 1, c=2)`."""

    values: list[Any]
    named: dict[str, Any]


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
    elif source.sees(_QUOTED) or (closer == ")" and len(names) > 1 and source.sees(_FIRST_LITERAL)):
        value = _read_positional(source, names, closer)
    else:
        source.pos = start
        text = read_bracketed(source)
        if closer == ")" and (text in names or EXPRESSION.match(text)):
            raise source.fault("bad_input", start)
        return text
    if not (closing := source.take(_CLOSING)) or closing[1] != closer:
        raise source.fault("bad_input", start)
    return value


def _read_positional(source: Source, names: Collection[str], closer: str) -> Any:
    values = [read_any(source)]
    while source.take(_COMMA) and len(values) < len(names):
        if not (source.sees(_QUOTED) or source.sees(_LATER_LITERAL)):
            break
        values.append(read_any(source))
    named = read_pairs(source, names, closer) if source.sees(KEY) else {}
    return Positional(values, named) if named or len(values) > 1 else values[0]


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
