"""Read input that has no quotes or braces. The hard part is to tell where it ends."""

from react.parser.inputs.remarks import (
    CODE_START,
    OPEN_QUOTE,
    REMARK,
    find_remark,
    is_in_string,
    without_remark,
)
from react.parser.markers import FLAGS, Marker, find_marker
from react.parser.source import MAX_MARKERS, Source
from react.text.patterns import lazy_pattern

_STOP_WORD = "|".join("Observation"[:length] for length in range(11, 0, -1))
STOP_FRAGMENT = lazy_pattern(
    rf"(?<=\n)(?:[*#-]*+\ ?(?P<letters>{_STOP_WORD}|observ|观察?)[\h*]*+|\*\*|-|\#++)\s*+\Z|(?<=\ )Observ\Z"
)
"""What is left of `Observation:` when a server stops at that word."""

_RULE = lazy_pattern(r"(?r)\n[-=*_]{3,80}")
# An indented or lower-case marker, such as `result:` in Python.
_NAME_IN_CODE = lazy_pattern(r"\h++(?![\h*-]*+(?i:observation))|(?!observation)[a-z]")
_FENCE = lazy_pattern(r"^\h*+```", FLAGS)
_FENCE_OR_END = lazy_pattern(r"\s*+(?:```|\Z)")
_TOKENS = ("native", "noise", "think")


def ends_input(source: Source, at: int | None = None) -> bool:
    """Whether what is here, or at `at`, cannot be part of an input."""
    at = source.pos if at is None else at
    if _FENCE_OR_END.match(source.text, at) or STOP_FRAGMENT.match(source.text, at):
        return True
    marker = find_marker(source.text, at, at + 80)
    return marker is not None and marker.start == at


def refuse_if_cut_off(source: Source, start: int) -> None:
    """With no closing bracket, only a marker after an input shows that all of it arrived."""
    if not source.truncated:
        return
    rest = source.text[source.pos :].lstrip()
    at = len(source.text) - len(rest)
    fragment = STOP_FRAGMENT.match(source.text, at)
    # A last `O` could as well be the start of `OR`.
    if not rest or not ends_input(source, at) or (fragment and len(fragment["letters"] or "") < 2):
        raise source.fault("cut_off", start)


def read_unquoted(source: Source, after: Marker | None, argument: str) -> str:
    """Read to the next marker, leaving out a remark that follows the input."""
    start = source.pos
    end = _next_marker(source, after)
    if end == len(source.text):
        fragment = STOP_FRAGMENT.search(source.text, start)
        end = source.pos = fragment.start() if fragment else end
        refuse_if_cut_off(source, start)
    source.pos = end
    if fence := _FENCE.search(source.text, start, end):
        after_fence = source.text[fence.end() : end].strip("` \r\n")
        if after_fence and not REMARK.match(after_fence):
            raise source.fault("ambiguous_input", start)
        end = fence.start()
    written = source.text[start:end].rstrip().removesuffix("```").rstrip()
    rule = _RULE.match(written)
    text = without_remark(written[: rule.start()].rstrip() if rule else written, argument)
    if text is None or find_remark(text) or (CODE_START.match(text) and _cuts_code(source, text)):
        raise source.fault("ambiguous_input", start)
    source.pos = start + len(text)
    return text


def _cuts_code(source: Source, code: str) -> bool:
    """Whether the marker here may be part of the code: in a string of it, or a name such as `result:`."""
    if source.pos == len(source.text):
        return False
    is_name = source.sees(_NAME_IN_CODE) and "Action" in source.text[: source.pos]
    return bool(is_name or OPEN_QUOTE.match(code))


def _next_marker(source: Source, after: Marker | None) -> int:
    """Where the reply is all on one line, the next marker is on that line too, and in the same case."""
    text, start = source.text, source.pos
    one_line = after is not None and after.place != "line"
    lower_case = after is not None and one_line and text[after.start].islower()
    at = start
    for _ in range(MAX_MARKERS):
        if not (marker := find_marker(text, at)):
            return len(text)
        at = marker.end
        if _starts_line(text, marker) or (marker.kind in _TOKENS and _is_glued(text, marker)):
            return marker.start
        if marker.place == "quoted" or (text[marker.start].islower() and not lower_case):
            continue
        if one_line and marker.kind in ("thought", "action", "observation", "final"):
            return marker.start
        if marker.kind in ("observation", "final", "input") and not is_in_string(text, start, marker.start):
            source.pos = at
            raise source.fault("ambiguous_input", start)
    raise source.fault("too_long", start)


def _starts_line(text: str, marker: Marker) -> bool:
    return marker.place == "line" and marker.kind != "object" and text[marker.start - 1] != ">"


def _is_glued(text: str, marker: Marker) -> bool:
    """A real token follows the text directly. One that is being searched for has a space before it."""
    return marker.place != "quoted" and not text[marker.start - 1].isspace()
