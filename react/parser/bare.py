"""Read input that has no quotes or braces. The hard part is to tell where it ends."""

import regex

from react.parser.markers import FLAGS, Marker, find_marker
from react.parser.source import Source

_STOP_WORD = r"O(?:b(?:s(?:e(?:r(?:v(?:a(?:t(?:i(?:on?)?)?)?)?)?)?)?)?)?"
STOP_FRAGMENT = regex.compile(
    rf"(?<=\n)[\h*#-]*+(?:{_STOP_WORD}|(?i:obs(?:erv(?:ation)?)?)|观察?)[\h\d*]*+\s*+\Z"
)
"""What is left of `Observation:` when a server stops at that word."""

REMARK = regex.compile(
    r"[(*_]?(?:I(?:'ll|’ll|'m|\ will|\ am|\ need|\ should|\ expect|\ hope)|Let(?:'s|\ me|\ us)|We(?:'ll|\ will)"
    r"|(?:This|That)\ (?:will|should|query|search|gives|returns)|Note:|(?:Now|Then|Next),?\ (?:I|we|let)"
    r"|(?:Once|After|When)\ (?:I|we|the|that|this|it)|Please\ wait|[Ww]aiting|[Aa]waiting)(?!\w)"
    r"|[（(]?(?:我将|我会|等待|请稍|接下来|然后我|拿到结果|注[:：])"
)
"""How a model starts to talk about the call that it has just written."""

_CODE_START = regex.compile(
    r"(?:select|with|insert|update|delete|create|alter|drop|explain|pragma|import|from|def|class)\s|--|\#",
    FLAGS,
)
_SENTENCE = regex.compile(r"\p{Lu}[\p{Ll}'’]*+,?\ \p{L}.*[.!?:]\h*+\r?$|\p{Han}.*[。！？]")
_PROSE_START = regex.compile(
    r"(?!(?i:from|where|join|left|right|inner|group|order|having|limit|and|or|on|set|values|union|select)\b)\p{Lu}\p{Ll}++\ \p{Ll}|\p{Han}"
)
_CODE_LINE = regex.compile(r"\h|[-+*/)\]}]|.*[=(){}\[\];]")
_OPEN_QUOTE = regex.compile(r"""(?:[^'"]++|(?<=\w)['"]|'[^']*+'|"[^"]*+")*+['"]""")
_FENCE = regex.compile(r"^\h*+```", FLAGS)
_FENCE_OR_END = regex.compile(r"\s*+(?:```|\Z)")
_BRACKET = {"(": regex.compile(r"[()]"), "[": regex.compile(r"[\[\]]")}
_TOKENS = ("native", "response", "noise", "think")


def ends_input(source: Source, at: int | None = None) -> bool:
    """Whether what is here, or at `at`, cannot be part of an input."""
    at = source.pos if at is None else at
    if _FENCE_OR_END.match(source.text, at) or STOP_FRAGMENT.match(source.text, at):
        return True
    window = max(at - 40, 0)
    marker = find_marker(source.text[window : at + 80], at - window)
    return marker is not None and marker.start == at - window


def read_bare(source: Source, one_line_layout: bool = False) -> str:
    """Read to the next marker, leaving out a remark that follows the input."""
    start = source.pos
    end = _next_marker(source, one_line_layout)
    fragment = STOP_FRAGMENT.search(source.text, start, end) if end == len(source.text) else None
    if fragment and not (source.truncated and len(fragment[0].strip()) < 2):
        end = fragment.start()
    elif source.truncated and end == len(source.text):
        source.pos = end
        raise source.fault("cut_off", start)
    source.pos = end
    if fence := _FENCE.search(source.text, start, end):
        if source.text[fence.end() : end].strip() and not REMARK.match(
            source.text[fence.end() : end].lstrip()
        ):
            raise source.fault("ambiguous_input", start)
        end = fence.start()
    text = _without_remark(source.text[start:end].rstrip().removesuffix("```").rstrip())
    # An open quote means that the marker which ended the text may be inside a string.
    if text is None or (
        _CODE_START.match(text) and source.pos < len(source.text) and _OPEN_QUOTE.match(text)
    ):
        raise source.fault("ambiguous_input", start)
    source.pos = start + len(text)
    return text


def _next_marker(source: Source, one_line_layout: bool) -> int:
    at = source.pos
    while marker := find_marker(source.text, at):
        at = marker.end
        if _starts_line(source.text, marker) or (marker.kind in _TOKENS and _is_glued(source.text, marker)):
            return marker.start
        if marker.place == "quoted" or source.text[marker.start].islower():
            continue
        if one_line_layout and marker.kind in ("thought", "action", "observation", "final"):
            return marker.start
        if marker.kind in ("observation", "final", "input"):
            start, source.pos = source.pos, at
            raise source.fault("ambiguous_input", start)
    return len(source.text)


def _starts_line(text: str, marker: Marker) -> bool:
    return marker.place == "line" and marker.kind != "object" and text[marker.start - 1] != ">"


def _is_glued(text: str, marker: Marker) -> bool:
    """A real token follows the text directly. One that is being searched for has a space before it."""
    return marker.place != "quoted" and not text[marker.start - 1].isspace()


def _without_remark(text: str) -> str | None:
    """Further lines belong to the input if they are code. None if there is no telling."""
    first, *rest = text.split("\n")
    is_code = _CODE_START.match(first)
    length = len(first)
    for line in rest:
        if REMARK.match(line):
            kept = text[:length].rstrip()
            may_go_on = kept.endswith((",", ".", "，", "。", ":")) or (is_code and _OPEN_QUOTE.match(kept))
            return None if may_go_on else kept
        is_prose = _SENTENCE.match(line) or _PROSE_START.match(line)
        if line.strip() and (is_prose or not (is_code or _CODE_LINE.match(line))):
            return None
        length += len(line) + 1
    return text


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
