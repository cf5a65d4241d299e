"""Read one value: JSON, or what a model writes when it means JSON. Nothing is completed or left out."""

import json
from typing import Any

from react.parser.inputs.strings import STRING, read_string
from react.parser.outcome import Unreadable
from react.parser.source import MAX_DEPTH, Source
from react.text.patterns import lazy_pattern


class Bare(str):
    """A number or word that had no quotes. The schema decides whether `2025.10` is a number or a month."""

    __slots__ = ()


NUMBER = lazy_pattern(
    r"[-+]?(?:(?:0|[1-9][0-9]*+(?:_[0-9]{3})*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]{1,4})?"
)
CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}

_PLAIN_LINE = lazy_pattern(r"[^\\\n]{2,4000}+")
_COMMENTS = lazy_pattern(r"(?:(?://|\#)[^\n]*+\s*+|/\*(?:[^*]++|\*(?!/))*+\*/\s*+)++")
_BARE_KEY = lazy_pattern(r"[\w$][\w$\\.-]*+")
_BARE_VALUE = lazy_pattern(r"""(?:[^\s,，{}｛｝\[\]()"'“”<>$`]++|\h++(?![\s,，}｝\])]|\#\h|/[/*]))++""")
# A variable, an ellipsis, or two members with no comma between them.
NOT_DATA = lazy_pattern(r"^(?:[a-z]++_[a-z_]++|undefined|NaN|-?Infinity)$|\.\.\.|…|:\h|^[:=]")
_COLON = lazy_pattern(r"[:：=]")
_COMMA = lazy_pattern(r"[,，]")
_OPENER = lazy_pattern(r"\{\{?|[｛\[(]")
# opener: its closer, and the repair that it counts as
_BRACKETS = {
    "{": ("}", ""),
    "[": ("]", ""),
    "{{": ("}}", "doubled_braces"),
    "｛": ("｝", "punctuation"),
    "(": (")", "python_literal"),
}


def _distinct(members: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(members)
    if len(value) < len(members):
        raise ValueError("duplicate key")
    return value


STRICT_JSON = json.JSONDecoder(
    parse_float=Bare, parse_int=Bare, parse_constant=int, object_pairs_hook=_distinct
)


def read_json(source: Source) -> Any:
    """Read the object or list that starts here, by the standard library where that gives the same result."""
    if line := source.sees(_PLAIN_LINE):
        try:
            value, length = STRICT_JSON.raw_decode(line[0])
        except (ValueError, RecursionError):
            pass
        else:
            source.pos += length
            return value
    return read_any(source)


def read_any(source: Source, key: str = "", depth: int = 0) -> Any:
    start = source.pos
    if depth > MAX_DEPTH:
        raise source.fault("too_deep", start)
    if opener := source.take(_OPENER):
        closer, repair = _BRACKETS[opener[0]]
        if repair:
            source.repair(repair, start)
        if closer in "])":
            return _read_list(source, closer, key, depth)
        return _read_object(source, closer, depth)
    if source.sees(STRING):
        return read_string(source, key)
    word = source.take(_BARE_VALUE)
    if not word or NOT_DATA.search(word[0]):
        raise source.fault("bad_input", start)
    if word[0] in ("True", "False", "None"):
        source.repair("python_literal", start)
    elif word[0] not in CONSTANTS and not NUMBER.fullmatch(word[0]):
        source.repair("unquoted_text", start)
    return Bare(word[0])


def put(source: Source, members: dict[str, Any], key: str, value: Any, start: int) -> None:
    """Add a member. The same key twice is a fault, unless it says the same thing."""
    if members.setdefault(key, value) != value:
        raise source.fault("duplicate_argument", start, argument=key)


def _read_object(source: Source, closer: str, depth: int) -> dict[str, Any]:
    members: dict[str, Any] = {}
    while not _closes(source, closer, after_item=bool(members)):
        start = source.pos
        key = _read_key(source)
        put(source, members, key, read_any(source, key, depth + 1), start)
    return members


def _read_key(source: Source) -> str:
    start = source.pos
    if source.sees(STRING):
        key = read_string(source)
    elif word := source.take(_BARE_KEY):
        source.repair("unquoted_text", start)
        key = word[0]
    else:
        raise source.fault("bad_input", start)
    _skip(source)
    if not (colon := source.take(_COLON)):
        raise source.fault("bad_input", start)
    if colon[0] != ":":
        source.repair("punctuation", colon.start())
    _skip(source)
    return key


def _read_list(source: Source, closer: str, key: str, depth: int) -> list[Any]:
    items: list[Any] = []
    while not _closes(source, closer, after_item=bool(items)):
        items.append(read_any(source, key, depth + 1))
    return items


def _closes(source: Source, closer: str, after_item: bool) -> bool:
    """Step over what stands between two items, or over the closer."""
    start = source.pos
    _skip(source)
    comma = source.take(_COMMA) if after_item else None
    if comma:
        _skip(source)
    if source.text.startswith(closer, source.pos):
        if comma:
            source.repair("trailing_comma", *comma.span())
        source.pos += len(closer)
        return True
    if after_item and (not comma or comma[0] != ","):
        # Only a quoted key shows that a comma is missing. Python would join the strings in ["a" "b"].
        if not comma and (closer in "])" or not source.sees(STRING)):
            raise source.fault("bad_input", source.pos)
        source.repair("punctuation", start)
    return False


def _skip(source: Source) -> None:
    source.skip_space()
    if comment := source.take(_COMMENTS):
        source.repair("comment", comment.start())


def decode(text: str) -> Any:
    """The value that a string holds, if it is exactly one; otherwise None."""
    source = Source(text.strip())
    try:
        value = read_any(source)
    except Unreadable:
        return None
    return value if source.pos == len(source.text) else None
