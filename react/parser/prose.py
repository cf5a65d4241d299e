"""The text between markers, and a reply that has none."""

from react.parser.markers import FLAGS, WORDS
from react.parser.names import Tools
from react.parser.outcome import Label
from react.parser.source import Source
from react.text.patterns import lazy_pattern

_OPENING_FENCE = lazy_pattern(r"[\s\ufeff]*+```\w*+\h*+\r?\n")
_LAST_FENCE = lazy_pattern(r"(?r)```\w{0,12}")
_ONLY_FENCES = lazy_pattern(r"(?:[\s,]++|`++\w*+)*+")
_NEAR_MARKER = lazy_pattern(
    rf"""(?:{WORDS["input"]}|(?-i:Final\ Answer))["'`*\h]{{0,3}}[:：>]"""
    r"""|<action>|"(?:arguments|tool_calls)"\h?:""",
    FLAGS,
)
_CALL_LINE = lazy_pattern(r"^[`\[]?([\w.]{1,80}+)[(\[]", FLAGS)


def take_without_fences(source: Source, end: int, label: Label, first: bool) -> str:
    """Take the text up to `end`, less a fence that is around the whole reply or around a call."""
    stop = end
    if source.text.find("```", source.pos, end) >= 0:
        if first and (opening := _OPENING_FENCE.match(source.text, source.pos, end)):
            source.pos = opening.end()
        text = source.text[source.pos : end].rstrip()
        if _ONLY_FENCES.fullmatch(text):
            stop = source.pos
        elif text.count("```") % 2 and (fence := _LAST_FENCE.match(text)):
            stop = source.pos + fence.start()
    text = source.take_until(stop, label)
    source.pos = end
    return text


def prose_of(source: Source, tools: Tools) -> str | None:
    """The reply as written, less thinking and template tokens. None if it is a try at a step after all."""
    kept, at = [], 0
    for label, start, end in source.spans:
        if label != "thought":
            kept.append(source.text[at:start])
            at = end
    prose = "".join([*kept, source.text[at:]]).lstrip("\ufeff").strip()
    if _NEAR_MARKER.search(prose) or any(call[1] in tools for call in _CALL_LINE.finditer(prose)):
        return None
    return prose if prose.strip("`\r\n") else ""
