"""Read what follows `Action Input:`, whatever its form."""

import textwrap
from typing import Any

import regex

from react.parser.binder import bind
from react.parser.inputs.arguments import WRAPPERS, argument_names, sole_argument
from react.parser.inputs.brackets import read_call_brackets
from react.parser.inputs.pairs import read_pairs, sees_pairs
from react.parser.inputs.remarks import REMARK
from react.parser.inputs.sloppy_json import decode, read_any, read_json
from react.parser.inputs.strings import QUOTES, read_string
from react.parser.inputs.unquoted import ends_input, read_unquoted, refuse_if_cut_off
from react.parser.markers import FLAGS, Marker
from react.parser.names import same_name
from react.parser.source import MAX_LENGTH, Source
from react.text.patterns import Match, lazy_pattern
from react.tool import Tool

# What may stand before an object or a list, such as a fence.
BEFORE_JSON = lazy_pattern(
    r"\s*+(?P<dress>(?:`{1,4}+|~~~)\w{0,12}+\s*+|(?i:json)\s*+|\*\*)?"
    r"""(?=[{｛]|\[(?![^\]\["'{\n]*+\](?:\[|\h[\w*+/^-])))"""  # but `[solved] no sound` is text
)
_LEAD_IN = lazy_pattern(
    r"\s*+(?:Here(?:'s|\ is|\ are)|The\ (?:input|arguments|parameters)|I(?:'ll|\ will)\ (?:use|pass|call))"
    r"""[\w\h]{0,60}+:(?=\s*+(?:```\w*+\s*+)?\{\s*+["'](?P<key>\w++)["'])"""
)
_FENCE = lazy_pattern(r"(?P<fence>`{3,9}+|~~~)(?:[\w+-]{0,20}+\h*+\r?\n|(?i:sql|text|python|math)\h)?")
_CODE_SPAN = lazy_pattern(
    r"(?P<dress>``?+)(?P<text>[^`\n]++)(?P=dress)(?![^\n]*`)|\*\*(?P<text>[^*\n]++)\*\*(?=\h*+\r?$)", FLAGS
)
# The input is written as a call: `search("x")`, `dict(a=1)` or just `(a=1)`.
_OWN_CALL = lazy_pattern(r"""(?P<name>[\w.]++)(?=[(\[])|(?=\((?:\w++=|"[^"\n]*+"\)\h*+\r?$))""", FLAGS)
_ANOTHER_FENCE = lazy_pattern(r"\s*+```\w")
# After a whole value comes the end of the line, a comment or a remark.
_AFTER_STRING = lazy_pattern(rf"[\h.。;*]*+(?:\r?\n|\Z|\#\h|//\h|(?:[-–—,]\h)?(?:{REMARK.pattern}))")
_DOUBTFUL_TAIL = lazy_pattern(r"\h*+(?:[,，(（]|[-–—]\h|\.\h)")
# `{\"a\": 1}`, and `"{"a": 1}"`: encoded twice, by halves.
_ESCAPED_JSON = lazy_pattern(r'\{\h*+\\"(?:[^"\\\n]|\\.)*\}')
_QUOTED_JSON = lazy_pattern(r"""(["'])(?=\{\s*+["'])""")
# A bracket that starts a value in prose, which that of `see [1]` does not.
_OPENING = lazy_pattern(
    r"""\{|(?<=^\h{0,20}|:\h{0,4}|```\w{0,10}\h?)\[|\[(?=\s{0,20}["'{\[])""", regex.MULTILINE
)
_MORE_ARGUMENTS = lazy_pattern(
    r"""[\s,，;}\]`]*+(?:(?:and|or|json)\s++)?\{?\s*+["']?(?P<key>\w++)["']?\h?[:=]""",
)


def read_input(source: Source, tool: Tool, marker: Marker | None = None) -> Any:
    """An object, a list or a string; the empty string if there is no input."""
    if (lead_in := source.sees(_LEAD_IN)) and lead_in["key"] in argument_names(tool):
        source.pos = lead_in.end()
        source.repair("text_before_input", lead_in.start())
    if before := source.take(BEFORE_JSON):
        return _read_json_input(source, tool, before)
    gap = source.skip_space()
    start = source.pos
    names = [*argument_names(tool), *WRAPPERS]
    if opening := source.take(_FENCE):
        return _read_fenced(source, opening)
    if span := source.take(_CODE_SPAN):
        _expect_end(source, "fence", start)
        return _unquoted(span["text"])
    if sees_pairs(source, names):
        pairs = read_pairs(source, names)
        if marker and marker.open_bold and source.text.endswith(marker.open_bold, start, source.pos):
            raise source.fault("ambiguous_input", start)  # the last value has taken in the closing markup
        return pairs
    if "\n" in gap and ends_input(source, source.text.rfind("\n", 0, start) + 1):
        source.pos = start - len(gap)
        if start == len(source.text):
            refuse_if_cut_off(source, start)
        return ""
    call = source.sees(_OWN_CALL)
    if call and (not call["name"] or same_name(call["name"], {tool.name, "dict"})):
        source.pos = call.end()
        value = read_call_brackets(source, names)
        _expect_end(source, "call_syntax", start)
        refuse_leftovers(source, tool)
        return value
    if source.text[start : start + 1] in QUOTES and (value := _read_quoted(source)) is not None:
        refuse_leftovers(source, tool)
        refuse_if_cut_off(source, start)
        return value
    text = read_unquoted(source, marker, sole_argument(tool) or "")
    return text.removesuffix(marker.open_bold).rstrip() if marker else text


def _read_json_input(source: Source, tool: Tool, before: Match) -> Any:
    if before["dress"]:
        source.repair("fence", before.start("dress"))
    escaped = source.take(_ESCAPED_JSON)
    value = decode(f'"{escaped[0]}"') or escaped[0] if escaped else read_json(source)
    refuse_leftovers(source, tool)
    return value


def _expect_end(source: Source, repair: str, start: int) -> None:
    """What was read from `start` counts as the repair, if it is the whole input."""
    if not source.sees(_AFTER_STRING):
        raise source.fault("ambiguous_input", start)
    source.repair(repair, start)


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


def _read_fenced(source: Source, opening: Match) -> str:
    if ends_input(source):  # this was the end of a fence around the whole reply
        refuse_if_cut_off(source, opening.start())
        return ""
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
    if _more_arguments_follow(source, tool) or _closed_early(source):
        raise source.fault("ambiguous_input", source.pos)


def _more_arguments_follow(source: Source, tool: Tool) -> bool:
    more = source.sees(_MORE_ARGUMENTS)
    if more is None or ends_input(source, more.start("key")):
        return False
    return more["key"] in argument_names(tool) or ("," in more[0] and "\n" not in more[0])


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
