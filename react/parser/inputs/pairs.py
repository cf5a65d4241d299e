"""Read `a=1, b="x"`, and `key: value` lines."""

from collections.abc import Collection
from typing import Any

from react.parser.inputs.remarks import ABOUT_THE_CALL, REMARK, find_remark, has_aside
from react.parser.inputs.sloppy_json import NOT_DATA, Bare, put, read_any
from react.parser.inputs.strings import STRING
from react.parser.inputs.unquoted import ends_input, refuse_if_cut_off
from react.parser.names import same_name
from react.parser.source import MAX_MARKERS, Source
from react.text.patterns import lazy_pattern

# `a=`, `a:`, `"a":`, `- a:` or `**a:**`.
KEY = lazy_pattern(
    r"""(?:[-*]\h)?(?P<dress>["'`]|\*\*|)(?P<key>[\p{L}_][\w\\-]{0,60}+)"""
    r"(?:(?P=dress)\h{0,4}(?P<sign>=(?!=)|:(?!//)|：)|(?<=\*\*\w++)(?P<sign>:)\*\*)\h*+"
)
# Surely meant as an argument, whatever the tool calls its own.
_ANY_PAIR = lazy_pattern(
    r"""[a-z_]\w*+(?:\h?=\h?["'][^\n]*+(?<=["']\)?\s{0,9})|=\p{L}[^()\n]*+)\)?\h*+\r?(?:\n|\Z)"""
    r"|(?:q|query|text|term|keywords?|location|place|name|value|expr|expression|sql|url|[a-z]++_\w++):\h"
)
_SEPARATOR = lazy_pattern(r"\h*+[,，;&|]?\s*+(?:and\h(?=\w++=))?")
# Where a value with no quotes may end.
_BREAK = lazy_pattern(r"[\n,，;&()\[\]{}]|(?:,?\hand|\h\|)?\h(?=[\w-]{1,60}=)|<[|｜/]|```")
_SPACED_KEY = lazy_pattern(r"(?<=\h)(\w++):\h")
EXPRESSION = lazy_pattern(r"""\w{0,2}["']|[\w.]++\(["']""")
_BRACKETED_WORD = lazy_pattern(r"""\[[^\]\["'{,\n]*+\]\h\w++(?![=:])""")
_CODE = lazy_pattern(r"(?i)(?:select|with|insert|update|delete)\s")
_AFTER_VALUE = lazy_pattern(r"[.`*]++\h*+(?:\r?\n|\Z)|\#\h|//\h")
_BLANK_LINE = lazy_pattern(r"\n\h*+\r?\n")
_BULLETS = lazy_pattern(r"(?:\r?\n\h*+-\h(?![\w-]++:\h)([^\r\n]++))++")


def sees_pairs(source: Source, names: Collection[str]) -> bool:
    """`x=5` and `error: disk full` are bare text, unless the tool has an `x` or an `error`."""
    key = source.sees(KEY)
    return bool(key and (same_name(key["key"], names) or source.sees(_ANY_PAIR)))


def read_pairs(source: Source, names: Collection[str], closer: str = "") -> dict[str, Any]:
    """Read pairs up to `closer` or, without one, for as long as they go on."""
    start = source.pos
    pairs: dict[str, Any] = {}
    for _ in range(MAX_MARKERS):
        if not (key := source.take(KEY)):
            break
        put(source, pairs, key["key"], _read_value(source, key["key"], names, closer), key.start())
        end = source.pos
        source.take(_SEPARATOR)
        if not closer and not _goes_on(source, names, end, pairs[key["key"]]):
            source.pos = end
            break
    else:
        raise source.fault("too_long", start)
    source.repair("pairs", start)
    if not closer:
        refuse_if_cut_off(source, start)
    return pairs


def _goes_on(source: Source, names: Collection[str], end: int, last: Any) -> bool:
    """Whether another pair is here. Other text must be plainly apart from the value that ended at `end`."""
    key = source.sees(KEY)
    if key and same_name(key["key"], names):
        return True
    if ends_input(source):
        return False
    gap = source.text[end : source.pos]
    if key and not source.sees(REMARK) and not _BLANK_LINE.search(gap):
        return True
    if type(last) is Bare:
        # Several words may be the first line of a letter, which "I will be late" goes on with.
        is_whole = not last.endswith((".", "。", ":")) and (" " not in last or source.sees(ABOUT_THE_CALL))
        apart = "\n" in gap and source.sees(REMARK) and "," not in gap and is_whole
    else:
        apart = "\n" in gap or source.sees(_AFTER_VALUE)
    if not apart:
        raise source.fault("ambiguous_input", source.pos)
    return False


def _read_value(source: Source, key: str, names: Collection[str], closer: str) -> Any:
    start = source.pos
    first = source.text[start : start + 1]
    if source.sees(STRING) or (first in ("{", "[") and not source.sees(_BRACKETED_WORD)):
        return read_any(source, key)
    if bullets := source.take(_BULLETS):
        return [_list_item(item.strip()) for item in bullets.captures(1)]
    source.pos = _end_of_bare_value(source, names, closer)
    value = source.text[start : source.pos].rstrip().removesuffix(",")
    if value in ("", "|", ">", "|-", ">-", "...") or (closer == ")" and _is_code(value)):
        raise source.fault("bad_input", start)
    if any(word in names or word in ("Observation", "Answer") for word in _SPACED_KEY.findall(value)):
        raise source.fault("ambiguous_input", start)  # as in `city: Oslo unit: celsius`
    if (remark := find_remark(value)) and " " not in value[: remark.start()].rstrip():
        raise source.fault("ambiguous_input", start)  # as in `city=Oslo. I will wait.`
    if has_aside(value, key):
        raise source.fault("ambiguous_input", start)
    source.pos = start + len(value)
    return Bare(value)


def _is_code(text: str) -> bool:
    """In a call, a variable or an expression stands for a value that the model has not given."""
    return bool(NOT_DATA.search(text) or EXPRESSION.match(text))


def _list_item(item: str) -> str:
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
        elif sign == "\n" or (sign[0] in "<`" and ends_input(source, found.start())):
            return found.start()
        elif depth == 0 and (key := KEY.match(text, found.end() + text.startswith(" ", found.end()))):
            is_known = same_name(key["key"], names)
            if is_known or (sign != "&" and not _CODE.match(text, source.pos)):
                return found.start()
    return len(text)
