"""Read input that has no quotes or braces. The hard part is to tell where it ends."""

import regex

from react.parser.markers import FLAGS, Marker, find_marker
from react.parser.source import MAX_MARKERS, Source
from react.text.patterns import Match, lazy_pattern

_STOP_WORD = "|".join("Observation"[:length] for length in range(11, 0, -1))
STOP_FRAGMENT = lazy_pattern(
    rf"(?<=\n)(?:[*#-]*+\ ?(?P<letters>{_STOP_WORD}|observ|观察?)[\h*]*+|\*\*|-|\#++)\s*+\Z|(?<=\ )Observ\Z"
)
"""What is left of `Observation:` when a server stops at that word."""

REMARK = lazy_pattern(
    r"[(*_]?(?i:I(?:'ll|’ll|'m|\ will|\ am|\ need|\ should|\ expect|\ hope)"
    r"|Let(?:'s|\ me|\ us)|We(?:'ll|\ will)"
    r"|(?:This|That|The\ results?)\ (?:will|should|query|search|gives|returns)"
    r"|Note:|(?:Now|Then|Next),?\ (?:I|we|let|compare|check)"
    r"|(?:Once|After|(?-i:When))\ (?:I|we|the|that|this|it)"
    r"|Please\ wait|a?waiting(?=\ (?:for|on|the)|[.…]))(?!\w)"
    r"|[（(]?(?:我将|我会|等待|请稍|接下来|然后我|拿到结果|注[:：])"
)
"""How a model starts to talk about the call that it has just written."""

_CODE_START = lazy_pattern(
    r"(?:select|with|insert|update|delete|create|alter|drop|explain|pragma|import|from|def|class)\s|--|\#",
    FLAGS,
)
# A line that reads as a sentence, and not as SQL or Python.
_PROSE_LINE = lazy_pattern(
    r"\p{L}.*+(?<=\p{Ll}[.!]\s{0,9})|(?:OK|Done)\s*+$|which\ "
    r"|(?!(?i:select|from|where|join|left|right|inner|group|order|having|and|or|on|set|union)\b)"
    r"(?:\p{Lu}[\p{Ll}'’]*+(?:,?\ \p{Ll}|[.!:])|\p{Han}|[(\[*_]\p{L}++\ \p{Ll}++[\ )\]]"
    r"|[a-z]++(?:\ (?!as\ |in\ |is\ |or\ |and\ |from\ |by\ |then\ )[a-z']++){3,}+[.!]?\r?$|=\ )"
)
_KEYWORDS = (
    "select|with|insert|update|delete|create|alter|drop|from|where|join|left|inner|group|order|having|limit"
    "|union|set|values|and|or|begin|commit|end|import|def|class|for|while|if|elif|else|try|except|async|assert"
)
# After an empty line or a `;`, only what is plainly more code goes on with the input.
_STATEMENT = lazy_pattern(
    rf"[\h)}}@]|--|\#\ |(?:{_KEYWORDS}|{_KEYWORDS.upper()})\b|[\w.]++(?:[(\[]|(?:,\ ?\w++)*+\ ?[-+*/]?=)"
)
_MARKDOWN = lazy_pattern(r"\*\*\w|(?:[-*]|\d++\.)\ \p{Lu}\p{Ll}*+\ |\|\ |\.\.\.")
_CODE_LINE = lazy_pattern(r"\h|[-+*/)\]}]|\d|.*[=(){}\[\];]")
# A first line that more lines may belong to: a numbered step, or a formula.
_MAY_CONTINUE = lazy_pattern(r"\d++[.)]\ |.*[=(){}\[\];]|.*[-+*/]\h*+\r?$")
_MORE_CODE = lazy_pattern(r"^\h*+(?:FROM|WHERE|AND|JOIN|SET|GROUP|ORDER|LIMIT)\b", regex.MULTILINE)
# `tides. I will wait`, and `Oslo # the capital`.
_REMARK_IN_LINE = lazy_pattern(
    rf"(?:[.;]\ |，|\ [-–—]\ |\ (?=\()|(?=（))(?:{REMARK.pattern})"
    r"|[.;]\ (?:This|That|It)\ [a-z]|(?:。|;\ ?)\p{Han}"
)
_COMMENT = lazy_pattern(
    r"\h(?:\#|//|<--?|←)\h\p{L}|\h\((?:since|because|assuming|the\ user|to\ (?:find|get|see|check))\b"
)
_RULE = lazy_pattern(r"(?r)\n[-=*_]{3,80}")
# An indented or lower-case marker, such as `result:` in Python.
_NAME_IN_CODE = lazy_pattern(r"\h++(?![\h*-]*+(?i:observation))|(?!observation)[a-z]")
# Text that ends inside a string. An apostrophe in a word opens none.
_OPEN_QUOTE = lazy_pattern(r"""(?:[^'"]++|(?<=\w)['"]|'[^']*+'|"[^"]*+")*+['"]""")
_FENCE = lazy_pattern(r"^\h*+```", FLAGS)
_FENCE_OR_END = lazy_pattern(r"\s*+(?:```|\Z)")
_BRACKET = {"(": lazy_pattern(r"[()]"), "[": lazy_pattern(r"[\[\]]")}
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


def read_bare(source: Source, after: Marker | None) -> str:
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
    text = _without_remark(written[: rule.start()].rstrip() if rule else written)
    if text is None or find_remark(text) or (_CODE_START.match(text) and _cuts_code(source, text)):
        raise source.fault("ambiguous_input", start)
    source.pos = start + len(text)
    return text


def find_remark(text: str) -> Match | None:
    """A remark that begins in the middle of a line, where it could as well be part of the input."""
    may_be_code = "\n" in text or _CODE_START.match(text)  # which keeps its comments
    remark = _REMARK_IN_LINE.search(text) or (None if may_be_code else _COMMENT.search(text))
    return remark if remark and not _is_in_string(text, 0, remark.start()) else None


def _cuts_code(source: Source, code: str) -> bool:
    """Whether the marker here may be part of the code: in a string of it, or a name such as `result:`."""
    if source.pos == len(source.text):
        return False
    is_name = source.sees(_NAME_IN_CODE) and "Action" in source.text[: source.pos]
    return bool(is_name or _OPEN_QUOTE.match(code))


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
        if marker.kind in ("observation", "final", "input") and not _is_in_string(text, start, marker.start):
            source.pos = at
            raise source.fault("ambiguous_input", start)
    raise source.fault("too_long", start)


def _is_in_string(text: str, start: int, at: int) -> bool:
    return at - start < 2000 and bool(_OPEN_QUOTE.match(text, start, at))


def _starts_line(text: str, marker: Marker) -> bool:
    return marker.place == "line" and marker.kind != "object" and text[marker.start - 1] != ">"


def _is_glued(text: str, marker: Marker) -> bool:
    """A real token follows the text directly. One that is being searched for has a space before it."""
    return marker.place != "quoted" and not text[marker.start - 1].isspace()


def _without_remark(text: str) -> str | None:
    """Further lines belong to the input if they are code. None if there is no telling."""
    first, *rest = text.split("\n")
    is_code = _CODE_START.match(first)
    may_continue = bool(rest and _MAY_CONTINUE.match(first))
    length, previous = len(first), first.rstrip()
    for line in rest:
        if REMARK.match(line):
            kept = text[:length].rstrip()
            may_go_on = kept.endswith((",", ".", "，", "。", ":")) or (is_code and _OPEN_QUOTE.match(kept))
            return None if may_go_on or _MORE_CODE.search(text, length) else kept
        if _PROSE_LINE.match(line):
            kept = text[:length].rstrip()
            return kept if is_code and kept.endswith(";") else None
        if is_code:
            after_pause = not previous or previous.endswith(";")
            belongs = _STATEMENT.match(line) if after_pause else not _MARKDOWN.match(line)
        else:
            belongs = may_continue and _CODE_LINE.match(line)
        if line.strip() and not belongs:
            return None
        length, previous = length + len(line) + 1, line.rstrip()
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
