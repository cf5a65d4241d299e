"""A whole reply in a Markdown quotation, or with backticks on its markers.

Elsewhere such dress shows that a marker is only spoken of. It comes off only where the reply begins with it.
"""

import bisect
import itertools
from dataclasses import replace

from react.parser.markers import FLAGS, THINK_CLOSE, WORDS, line_marker
from react.parser.outcome import Actions, Final, Repair, Span
from react.text.patterns import lazy_pattern

_STEP = ("thought", "action", "input", "observation", "final")
_WORD = "|".join(WORDS[kind] for kind in _STEP)
_OPENS_STEP = lazy_pattern(rf"\s*+{line_marker(*_STEP)}", FLAGS)
_END_OF_THINKING = lazy_pattern(rf"(?r){THINK_CLOSE}", FLAGS)
_LINE = lazy_pattern(r"^\h*+\S", FLAGS)
# The groups are what comes off. These two must be on every line.
_AROUND_LINES = (lazy_pattern(r"^(>\ ?)", FLAGS), lazy_pattern(r"^(`)[^`\n]++(`)\h*+\r?$", FLAGS))
_AROUND_MARKERS = lazy_pattern(rf"^(`)(?:{_WORD})(?|:(`)|(`):)", FLAGS)
# "`Final Answer:` is the last marker."
_EXPLAINS = lazy_pattern(r"^`[^`\n]++`:?\h(?:is|means|marks|ends|starts|shows|tells|holds|gives)\h", FLAGS)


def without_dress(reply: str) -> tuple[str, list[Span]] | None:
    """The plain reply, and the pieces that came off. None if it is not of this kind."""
    thinking = _END_OF_THINKING.search(reply)
    start = thinking.end() if thinking else 0
    body = reply[start:]
    if not body.lstrip().startswith((">", "`")) or _EXPLAINS.search(body):
        return None
    for pattern in (*_AROUND_LINES, _AROUND_MARKERS):
        found = list(pattern.finditer(body))
        if found and (pattern is _AROUND_MARKERS or len(found) == len(_LINE.findall(body))):
            cuts = [(start + a, start + b) for match in found for a, b in match.regs[1:]]
            kept = itertools.pairwise([(0, 0), *cuts, (len(reply), 0)])
            plain = "".join(reply[before[1] : after[0]] for before, after in kept)
            return (plain, cuts) if _OPENS_STEP.match(plain[start:]) else None
    return None


def with_dress(outcome: Actions | Final, cuts: list[Span]) -> Actions | Final:
    """Move the places in the plain reply's outcome to where they are in the reply as written."""
    removed = [0, *itertools.accumulate(end - start for start, end in cuts)]
    places = [start - before for (start, _), before in zip(cuts, removed, strict=False)]

    def moved(start: int, end: int) -> Span:
        start += removed[bisect.bisect_right(places, start)]
        return start, max(start, end + removed[bisect.bisect_left(places, end)])

    repairs = [Repair("marker_style", cuts[0]), *(Repair(r.name, moved(*r.span)) for r in outcome.repairs)]
    spans = [(label, *moved(start, end)) for label, start, end in outcome.spans]
    return replace(outcome, repairs=tuple(repairs), spans=tuple(spans))
