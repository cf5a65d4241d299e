"""Read what follows `Action Input:`, whatever its form."""

import textwrap
from collections.abc import Collection
from typing import Any

import regex

from react.parser.arguments import WRAPPERS, argument_names
from react.parser.bare import REMARK, STOP_FRAGMENT, ends_input, is_surely_stop_word, read_bare
from react.parser.binder import bind
from react.parser.markers import FLAGS, Marker
from react.parser.names import same_name
from react.parser.pairs import read_call_brackets, read_pairs, sees_pairs
from react.parser.source import MAX_LENGTH, Source
from react.parser.strings import QUOTES, read_string
from react.parser.values import decode, read_any, read_json
from react.tool import Tool

BEFORE_JSON = regex.compile(
    r"\s*+(?P<dress>(?:`{1,4}+|~~~)\w{0,12}+\s*+|(?i:json)\s*+|\*\*)?"
    r"""(?=[{｛]|\[(?![^\]\["'{\n]*+\](?:\[|\h[\w*+/^-])))"""  # but `[solved] no sound` is text
)
_FENCE = regex.compile(r"(?P<fence>`{3,9}+|~~~)(?:[\w+-]{0,20}+\h*+\r?\n|(?i:sql|text|python|math)\h)?")
_CODE_SPAN = regex.compile(
    r"(?P<dress>``?+)(?P<text>[^`\n]++)(?P=dress)(?![^\n]*`)|\*\*(?P<text>[^*\n]++)\*\*(?=\h*+\r?$)", FLAGS
)
_OWN_CALL = regex.compile(r"""(?P<name>[\w.]++)(?=[(\[])|(?=\((?:\w++=|"[^"\n]*+"\)\h*+\r?$))""", FLAGS)
_ANOTHER_FENCE = regex.compile(r"\s*+```\w")
_AFTER_STRING = regex.compile(rf"[\h.。;*]*+(?:\r?\n|\Z|\#\h|//\h|(?:[-–—,]\h)?(?:{REMARK.pattern}))")
_DOUBTFUL_TAIL = regex.compile(r"\h*+(?:[,，(（]|[-–—]\h|\.\h)")
_ESCAPED_JSON = regex.compile(r'\{\h*+\\"(?:[^"\\\n]|\\.)*\}')
_QUOTED_JSON = regex.compile(r"""(["'])(?=\{\s*+["'])""")
_OPENING = regex.compile(
    r"""\{|(?<=^\h{0,20}|:\h{0,4}|```\w{0,10}\h?)\[|\[(?=\s{0,20}["'{\[])""", regex.MULTILINE
)
_MORE_ARGUMENTS = regex.compile(
    r"""[\s,，;}\]`]*+(?:(?:and|or|json)\s++)?\{?\s*+["']?(?P<key>\w++)["']?\h?[:=]""",
)


def read_input(source: Source, tool: Tool, marker: Marker | None = None) -> Any:
    """An object, a list or a string; the empty string if there is no input."""
    if before := source.take(BEFORE_JSON):
        if before["dress"]:
            source.repair("fence", before.start("dress"))
        escaped = source.take(_ESCAPED_JSON)
        value = decode(f'"{escaped[0]}"') or escaped[0] if escaped else read_json(source)
        if source.pos < len(source.text):
            refuse_leftovers(source, tool)
        return value
    return _read_without_brackets(source, tool, marker)


def _read_without_brackets(source: Source, tool: Tool, marker: Marker | None) -> Any:
    gap = source.skip_space()
    start = source.pos
    names = [*argument_names(tool), *WRAPPERS]
    if source.sees(_FENCE):
        return _read_fenced(source)
    if span := source.take(_CODE_SPAN):
        if not source.sees(_AFTER_STRING):
            raise source.fault("ambiguous_input", start)
        source.repair("fence", start)
        return _unquoted(span["text"])
    if sees_pairs(source, names):
        return read_open_ended_pairs(source, names)
    if "\n" in gap and ends_input(source, source.text.rfind("\n", 0, start) + 1):
        source.pos = start - len(gap)
        return "" if source.text[start:].strip() else _unless_cut_off(source, "", start)
    if (call := source.sees(_OWN_CALL)) and (
        not call["name"] or same_name(call["name"], {tool.name, "dict"})
    ):
        source.pos = call.end()
        value = read_call_brackets(source, names)
        if not source.sees(_AFTER_STRING):
            raise source.fault("ambiguous_input", start)
        source.repair("call_syntax", start)
        refuse_leftovers(source, tool)
        return value
    if source.text[start : start + 1] in QUOTES and (value := _read_quoted(source)) is not None:
        refuse_leftovers(source, tool)
        return _unless_cut_off(source, value, start)
    text = read_bare(source, marker)
    return text.removesuffix(marker.open_bold).rstrip() if marker else text


def read_open_ended_pairs(source: Source, names: Collection[str]) -> dict[str, Any]:
    start = source.pos
    pairs = read_pairs(source, names)
    _unless_cut_off(source, pairs, start)
    return pairs


def _unless_cut_off(source: Source, value: Any, start: int) -> Any:
    """With no closing bracket, only a marker after an input shows that all of it arrived."""
    if source.truncated:
        rest = Source(source.text)
        rest.pos = source.pos
        rest.skip_space()
        fragment = rest.sees(STOP_FRAGMENT)
        if (
            rest.pos == len(rest.text)
            or not ends_input(rest)
            or (fragment and not is_surely_stop_word(fragment))
        ):
            raise source.fault("cut_off", start)
    return value


def _read_quoted(source: Source) -> Any:
    """None if the quotes are part of the text, as in `"exact phrase" site:example.org`."""
    start, repairs = source.pos, len(source.repairs)
    if quote := source.take(_QUOTED_JSON):
        value = read_json(source)
        if not source.text.startswith(quote[1], source.pos):
            raise source.fault("bad_input", start)
        source.pos += 1
        source.repair("double_encoded", start)
        return value
    value = read_string(source)
    end = source.pos
    if source.sees(_AFTER_STRING) or ends_input(source, end + source.text.startswith(" ", end)):
        return value
    if source.sees(_DOUBTFUL_TAIL):
        raise source.fault("ambiguous_input", start)
    source.pos = start
    del source.repairs[repairs:]
    return None


def _read_fenced(source: Source) -> Any:
    opening = source.take(_FENCE)
    assert opening is not None
    if ends_input(source):  # this was the end of a fence around the whole reply
        return _unless_cut_off(source, "", opening.start())
    fence = opening["fence"]
    closing = regex.compile(rf"{fence}(?=\h*+\r?(?:\n|\Z))|(?<=\n){fence}(?=\h)").search(
        source.text, source.pos
    )
    source.pos = closing.end() if closing else len(source.text)
    content = source.text[opening.end() : closing.start()] if closing else fence
    if regex.search(rf"(?m)^\h*+{fence}", content) or source.sees(_ANOTHER_FENCE):
        raise source.fault("bad_input", opening.start())
    source.repair("fence", opening.start())
    return _unquoted(textwrap.dedent(content).strip("\r\n").rstrip())


def _unquoted(text: str) -> str:
    quote = text[:1]
    is_quoted = quote in QUOTES and text[-1] == quote and text.count(quote) - text.count(f"\\{quote}") <= 2
    return decode(text) or text if is_quoted else text


def refuse_leftovers(source: Source, tool: Tool) -> None:
    """Prose may follow a complete value. More arguments may not, as they would be dropped."""
    more = source.sees(_MORE_ARGUMENTS)
    if more and more["key"] not in argument_names(tool):
        on_its_line = "\n" not in more[0] and "," in more[0]
        more = more if on_its_line else None
    if (more and not ends_input(source, more.start("key"))) or _closed_early(source):
        raise source.fault("ambiguous_input", source.pos)


def _closed_early(source: Source) -> bool:
    """Whether the rest of the line has a lone quote and ends like a value: then the string went on."""
    line = source.text[source.pos : source.pos + 2000].partition("\n")[0].rstrip()
    return line.endswith(('"}', '")', '"]')) and (line.count('"') % 2 == 1 or line.startswith(('"', ")")))


def read_value(text: str) -> Any:
    """Read the one JSON value in a text, with the parser's tolerance, or raise `Unreadable`.

    An object or a list may stand in a code fence and have prose around it.
    """
    source = Source(text)
    if len(text) > MAX_LENGTH:
        raise source.fault("too_long", MAX_LENGTH)
    source.skip_space()
    source.take(_FENCE)
    source.skip_space()
    opening = _OPENING.search(text, source.pos)
    if opening and text[source.pos] not in QUOTES:
        source.pos = opening.start()
        value = read_json(source)
        if _OPENING.search(text, source.pos):
            raise source.fault("ambiguous_input", source.pos)
        return bind(value, {})
    start = source.pos
    value = read_any(source)
    if text[source.pos :].strip().strip("`") or any(r.name == "unquoted_text" for r in source.repairs):
        raise source.fault("bad_input", start)
    return bind(value, {})
