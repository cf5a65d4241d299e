"""Step over a model's thinking, in which nothing is acted on."""

import itertools

from react.parser.answers import in_fence
from react.parser.markers import FLAGS, THINK_CLOSE, THINK_OPEN, Marker, marker_follows
from react.parser.outcome import Piece
from react.parser.source import Source
from react.text.patterns import Match, lazy_pattern

_CLOSE = lazy_pattern(rf"(?:{THINK_CLOSE})(?![`\"'”](?<=[`\"'“]</\w++>.))|<\|end\|>", FLAGS)
_STRAY_CLOSE = lazy_pattern(THINK_CLOSE, FLAGS)
_OPEN = lazy_pattern(rf"(?<![`\"'“])(?:{THINK_OPEN})(?!\h?tags?\b)", FLAGS)
_SPOKEN_OF = lazy_pattern(r"[`\"'”]|\h?(?:tags?\b|tokens?\b|blocks?\b|标签)")


def opens_thinking(text: str, marker: Marker) -> bool:
    return marker.place == "line" or not (marker.place == "quoted" or _SPOKEN_OF.match(text, marker.end))


def skip_thinking(source: Source, opening: Marker) -> None:
    source.take_until(opening.end, "marker")
    start = source.pos
    close = _CLOSE.search(source.text, start)
    source.take_until(close.start() if close else len(source.text), "thinking")
    if close is None:
        raise source.fault("unclosed_thinking", start)
    source.take_until(close.end(), "marker")


def find_stray_close(source: Source) -> Match | None:
    """A `</think>` that a reading has not accounted for, and that makes all before it thinking.

    The chat template may have written the opening tag, or the thinking may have spoken of its own end.
    """
    text, spans = source.text, source.spans
    accounted = max((end for label, _, end in spans if label == "thinking"), default=0)
    closes = _STRAY_CLOSE.finditer(text, accounted)
    for close in itertools.islice(closes, 20):  # more would be the reply's subject, not its structure
        piece = next((piece for piece in spans if piece[1] <= close.start() < piece[2]), None)
        if piece and piece[0] == "marker":
            continue
        since = piece[1] if piece else min(source.pos, close.start())
        inside = piece if piece and piece[0] in ("input", "answer") else None
        if not _OPEN.search(text, since, close.start()) and not _is_text(text, close, inside):
            return close
    return None


def after_draft(source: Source, close: Match) -> Source:
    """The same reply, with all up to the stray tag taken as thinking."""
    fresh = Source(source.text, source.truncated)
    fresh.take_until(close.start(), "thinking")
    fresh.take_until(close.end(), "marker")
    fresh.repair(
        "reopened_thinking" if _OPEN.search(source.text, 0, close.start()) else "untagged_thinking", 0
    )
    return fresh


def _is_text(text: str, close: Match, inside: Piece | None) -> bool:
    start, end = close.span()
    before = text[text.rfind("\n", 0, start) + 1 : start]
    after = text[end : end + 2000].partition("\n")[0]
    in_string = before.replace('\\"', "").count('"') % 2 and '"' in after
    if in_string or _SPOKEN_OF.match(text, end):
        return True
    if inside and in_fence(text, inside[1], start) and "```" in text[end:]:
        return True
    if inside and inside[0] == "input" and text[inside[1]] in "{[(\"'":
        return True
    if marker_follows(text, end):
        return False
    if inside is None:
        return before.endswith(" ") and after.startswith(" ")
    # In an answer or a bare input, a real tag ends its line, and nothing introduces it.
    return (
        bool(after.strip()) or before.endswith(" ") or text[inside[1] : start].rstrip().endswith((":", "："))
    )
