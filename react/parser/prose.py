"""A reply in which no marker counted. It is prose, unless it is a failed or a quoted step."""

import bisect
import itertools
from dataclasses import replace

import regex

from react.parser.calls import Tools
from react.parser.markers import FLAGS, STEP_WORD, THINK_CLOSE, WORDS, line_marker
from react.parser.outcome import Actions, Final, Repair, Span
from react.parser.scanner import Scanner, find_leftover

_NEAR_MARKER = regex.compile(
    rf"""(?:{WORDS["input"]}|(?-i:Final\ Answer))["'`*\h]{{0,3}}[:：>]"""
    r"""|<action>|"(?:arguments|tool_calls)"\h?:""",
    FLAGS,
)
_CALL_LINE = regex.compile(r"^[`\[]?([\w.]{1,80}+)[(\[]", FLAGS)


def prose_of(scan: Scanner, tools: Tools) -> str | None:
    """The reply as written, less thinking and template tokens. None if it is a try at a step after all."""
    kept, at = [], 0
    for label, start, end in scan.spans:
        if label != "thought":
            kept.append(scan.text[at:start])
            at = end
    prose = "".join([*kept, scan.text[at:]]).lstrip("\ufeff").strip()
    prose = prose[: find_leftover(prose, 0, len(prose))].rstrip()
    if _NEAR_MARKER.search(prose) or any(call[1] in tools for call in _CALL_LINE.finditer(prose)):
        return None
    return prose if prose.strip("`\r\n") else ""


_OPENS_STEP = regex.compile(
    rf"\s*+{line_marker('thought', 'action', 'input', 'observation', 'final')}", FLAGS
)
_END_OF_THINKING = regex.compile(rf"(?r){THINK_CLOSE.pattern}", FLAGS)
_TEXT_LINE = regex.compile(r"^\h*+\S", FLAGS)
# The groups are what comes off. These two must be on every line.
_AROUND_LINES = (regex.compile(r"^(>\ ?)", FLAGS), regex.compile(r"^(`)[^`\n]++(`)\h*+\r?$", FLAGS))
_AROUND_MARKERS = regex.compile(rf"^(`)(?:{STEP_WORD})(?|:(`)|(`):)", FLAGS)
# "`Final Answer:` is the last marker."
_EXPLAINS = regex.compile(r"^`[^`\n]++`:?\h(?:is|means|marks|ends|starts|shows|tells|holds|gives)\h", FLAGS)


def without_quote_marks(reply: str) -> tuple[str, list[Span]] | None:
    """The plain reply, and the pieces that came off. None if it is not of this kind."""
    thinking = _END_OF_THINKING.search(reply)
    start = thinking.end() if thinking else 0
    body = reply[start:]
    if not body.lstrip().startswith((">", "`")) or _EXPLAINS.search(body):
        return None
    for pattern in (*_AROUND_LINES, _AROUND_MARKERS):
        found = list(pattern.finditer(body))
        if found and (pattern is _AROUND_MARKERS or len(found) == len(_TEXT_LINE.findall(body))):
            cuts = [(start + a, start + b) for match in found for a, b in match.regs[1:]]
            kept = itertools.pairwise([(0, 0), *cuts, (len(reply), 0)])
            plain = "".join(reply[before[1] : after[0]] for before, after in kept)
            return (plain, cuts) if _OPENS_STEP.match(plain[start:]) else None
    return None


def with_quote_marks(outcome: Actions | Final, cuts: list[Span]) -> Actions | Final:
    """Move the places in the plain reply's outcome to where they are in the reply as written."""
    removed = [0, *itertools.accumulate(end - start for start, end in cuts)]
    places = [start - before for (start, _), before in zip(cuts, removed, strict=False)]

    def moved(start: int, end: int) -> Span:
        start += removed[bisect.bisect_right(places, start)]
        return start, max(start, end + removed[bisect.bisect_left(places, end)])

    repairs = [Repair("marker_style", cuts[0]), *(Repair(r.name, moved(*r.span)) for r in outcome.repairs)]
    spans = [(label, *moved(start, end)) for label, start, end in outcome.spans]
    return replace(outcome, repairs=tuple(repairs), spans=tuple(spans))
