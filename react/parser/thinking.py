"""Step over a model's thinking, in which nothing is acted on."""

import regex

from react.parser.answers import in_fence
from react.parser.markers import FLAGS, MARKER, THINK_CLOSE, THINK_OPEN, Marker
from react.parser.outcome import Piece
from react.parser.source import Match, Source

_NOT_QUOTED = r"(?<![`\"'“])"
CLOSE = regex.compile(rf"(?:{THINK_CLOSE})(?:(?![`\"'”])|{_NOT_QUOTED}(?<![`\"'“]</\w++>))|<\|end\|>", FLAGS)
LONE_CLOSE = regex.compile(THINK_CLOSE, FLAGS)
_OPEN = regex.compile(rf"{_NOT_QUOTED}(?:{THINK_OPEN})", FLAGS)
_SPOKEN_OF = regex.compile(r"[`\"'”]|\h?(?:tags?\b|tokens?\b|blocks?\b|标签)")
_GAP = regex.compile(r"\s*+")


def opens_thinking(text: str, marker: Marker) -> bool:
    return marker.place == "line" or not (marker.place == "quoted" or _SPOKEN_OF.match(text, marker.end))


def skip_thinking(source: Source) -> None:
    """Step from just after the opening tag to just after the closing one."""
    start = source.pos
    close = CLOSE.search(source.text, start)
    source.take_until(close.start() if close else len(source.text), "thinking")
    if close is None:
        raise source.fault("unclosed_thinking", start)
    source.take_until(close.end(), "marker")


def find_lone_close(text: str, spans: list[Piece]) -> Match | None:
    """The `</think>` that ends thinking which the chat template opened, given a first reading's spans."""
    opening = _OPEN.search(text)
    taken = [piece for piece in spans if piece[0] in ("input", "answer")]
    for count, close in enumerate(LONE_CLOSE.finditer(text, 0, opening.start() if opening else len(text))):
        if count == 20:  # so many are the reply's subject, not its structure
            break
        inside = next((piece for piece in taken if piece[1] <= close.start() < piece[2]), None)
        if not _is_text(text, close, inside):
            return close
    return None


def _is_text(text: str, close: Match, inside: Piece | None) -> bool:
    start, end = close.span()
    before = text[text.rfind("\n", 0, start) + 1 : start]
    after = text[end : end + 2000].partition("\n")[0]
    in_string = before.replace('\\"', "").count('"') % 2 and '"' in after
    if in_string or _SPOKEN_OF.match(text, end):
        return True
    if inside and (
        in_fence(text, inside[1], start) or (inside[0] == "input" and text[inside[1]] in "{[(\"'")
    ):
        return True
    gap = _GAP.match(text, end)
    assert gap is not None
    if MARKER.match(text, gap.end()):
        return False
    if inside is None:
        return before.endswith(" ") and after.startswith(" ")
    # In an answer or a bare input, a real tag ends its line, and nothing introduces it.
    return (
        bool(after.strip()) or before.endswith(" ") or text[inside[1] : start].rstrip().endswith((":", "："))
    )
