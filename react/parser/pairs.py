"""Read `a=1, b="x"`, `key: value` lines, and the brackets of `tool(...)` and `tool[...]`."""

from collections.abc import Collection
from typing import Any

import regex

from react.parser.bare import REMARK, ends_input, read_bracketed
from react.parser.names import same_name
from react.parser.source import SPACE, Source
from react.parser.strings import QUOTES, read_string
from react.parser.values import Bare, put, read_any

POSITIONAL = "\0"
"""The key of the one value in `tool("x", b=2)` that has no name."""

_NAME = r"""(?:[-*]\h)?["'`*]{0,2}(?P<key>[\p{L}_][\w\\-]{0,60}+)["'`*]{0,2}"""
_KEY = regex.compile(rf"{_NAME}\h{{0,4}}(?P<sign>=(?!=)|:(?!//)|：)(?:\*\*(?=\h))?\h*+")
_UNKNOWN_PAIR = regex.compile(
    r"""[A-Za-z_]\w*+(?:\h?=\h?["'][^\n]*["']|=\p{L}[^()\n]*+)\)?\h*+\r?(?:\n|\Z)"""
)
_SEPARATOR = regex.compile(r"\h*+[,，;&]?\s*+")
_BREAK = regex.compile(r"[\n,，;&()\[\]{}]|\h(?=[\w-]{1,60}=)|<[|｜/]|```")
_BLANK_LINE = regex.compile(r"\n\h*+\r?\n")
_BULLETS = regex.compile(r"(?:\r?\n\h*+-\h(?![\w-]++:\h)([^\r\n]++))++")
_CLOSING = regex.compile(r"\s*+,?\s*+([)\]])")
_QUOTED_CALL = regex.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\s*+[,)\]]""", regex.DOTALL)


def sees_pairs(source: Source, names: Collection[str]) -> bool:
    """`x=5` and `error: disk full` are bare text, unless the tool has an `x` or an `error`."""
    key = source.sees(_KEY)
    return bool(key and (same_name(key["key"], names) or source.sees(_UNKNOWN_PAIR)))


def read_pairs(source: Source, names: Collection[str], closer: str = "") -> dict[str, Any]:
    """Read pairs up to `closer` or, without one, for as long as they go on."""
    start = source.pos
    pairs: dict[str, Any] = {}
    while key := source.take(_KEY):
        put(source, pairs, key["key"], _read_value(source, key["key"], names, closer), key.start())
        end = source.pos
        source.take(_SEPARATOR)
        if closer:
            continue
        following = source.sees(_KEY)
        if following and same_name(following["key"], names):
            continue
        new_line = "\n" in source.text[end : source.pos]
        if ends_input(source) or (
            new_line and (source.sees(REMARK) or _BLANK_LINE.search(source.text, end, source.pos))
        ):
            if not ends_input(source) and _may_go_on(source, pairs[key["key"]]):
                raise source.fault("ambiguous_input", start)
            source.pos = end
            break
        if not following:
            if type(pairs[key["key"]]) is Bare or not (
                new_line or source.text.startswith((".", "`", "#"), source.pos)
            ):
                raise source.fault("ambiguous_input", start)
            source.pos = end
            break
    source.repair("pairs", start)
    return pairs


def _may_go_on(source: Source, last: Any) -> bool:
    """Whether the text here could be a further paragraph of the last value."""
    return type(last) is Bare and (not source.sees(REMARK) or last.endswith((",", ".", "，", "。")))


def _read_value(source: Source, key: str, names: Collection[str], closer: str) -> Any:
    start = source.pos
    first = source.text[start : start + 1]
    if first in QUOTES or first in ("{", "["):
        return read_any(source, key)
    if bullets := source.take(_BULLETS):
        return [_unquoted(item.strip()) for item in bullets.captures(1)]
    source.pos = _end_of_bare_value(source, names, closer)
    value = source.text[start : source.pos].rstrip().removesuffix(",")
    if value in ("", "|", ">", "|-", ">-", "..."):
        raise source.fault("bad_input", start)
    source.pos = start + len(value)
    return Bare(value)


def _unquoted(item: str) -> str:
    return item[1:-1] if len(item) > 1 and item[0] == item[-1] and item[0] in "\"'" else Bare(item)


def _end_of_bare_value(source: Source, names: Collection[str], closer: str) -> int:
    """A comma ends the value only if another pair follows, so `a=North, East` is kept whole."""
    text, depth = source.text, 0
    for found in _BREAK.finditer(text, source.pos):
        sign = found[0]
        if sign in "([{":
            depth += 1
        elif sign in ")]}":
            if sign == closer and depth == 0:
                return found.start()
            depth = max(depth - 1, 0)
        elif sign == "\n" or (len(sign) > 1 and ends_input(source, found.start())):
            return found.start()
        elif depth == 0 and (
            key := _KEY.match(text, found.end() + (text[found.end() : found.end() + 1] == " "))
        ):
            if sign in ",，;" or same_name(key["key"], names):
                return found.start()
    return len(text)


def read_call_brackets(source: Source, names: Collection[str]) -> Any:
    """Read from the `(` or `[` after a tool's name to its partner."""
    start = source.pos
    closer = ")" if source.text[start] == "(" else "]"
    source.pos += 1
    source.take(SPACE)
    value: Any
    if source.text.startswith(closer, source.pos):
        value = {}
    elif sees_pairs(source, names) or (closer == ")" and (key := source.sees(_KEY)) and key["sign"] == "="):
        value = read_pairs(source, names, closer)
    elif source.text.startswith("{", source.pos):
        value = read_any(source)
    elif source.sees(_QUOTED_CALL):
        value = read_string(source)
        source.take(_SEPARATOR)
        if source.sees(_KEY):
            value = {POSITIONAL: value, **read_pairs(source, names, closer)}
    else:
        source.pos = start
        return read_bracketed(source)
    if not (closing := source.take(_CLOSING)) or closing[1] != closer:
        raise source.fault("bad_input", start)
    return value
