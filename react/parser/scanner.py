"""Stage 1: a cursor over the reply, which finds each marker and where thinking and answers end."""

import functools
import itertools
import json
from typing import Any, Literal, NamedTuple

import regex

from react.parser.markers import (
    CLEAN,
    FLAGS,
    KIND,
    LEFTOVER,
    LINE_ESCAPE,
    LINE_START,
    MARKER,
    MARKER_LINE,
    NEW_TURN,
    THINK_CLOSE,
    THINK_OPEN,
    TOKEN_ESCAPE,
    Match,
    Pattern,
    end_of_thinking,
    line_marker,
)
from react.parser.outcome import Fault, Label, Piece, Repair, Retry, Unreadable


class Bare(str):
    """A number or word that had no quotes. The schema decides whether `2025.10` is a number or a month."""

    __slots__ = ()


_PLAIN_LINE = regex.compile(r"[{\[][^\\\n]{1,4000}+")  # a backslash may be meant literally


def _distinct(members: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(members)
    if len(value) < len(members):
        raise ValueError("duplicate key")
    return value


_STRICT_JSON = json.JSONDecoder(
    parse_float=Bare, parse_int=Bare, parse_constant=int, object_pairs_hook=_distinct
)

MAX_LENGTH = 2_000_000
MAX_DEPTH = 50
MAX_CALLS = 100
MAX_MARKERS = 10_000

_SPACE = regex.compile(r"\s*+")


class Scanner:
    """The cursor that every stage moves. `sees` looks ahead; `take` and `take_until` step forward."""

    __slots__ = ("pos", "repairs", "spans", "text", "truncated")

    def __init__(self, text: str, truncated: bool = False) -> None:
        self.text = text
        self.truncated = truncated
        self.pos = 0
        self.repairs: list[Repair] = []
        self.spans: list[Piece] = []

    def sees(self, pattern: Pattern) -> Match | None:
        return pattern.match(self.text, self.pos)

    def take(self, pattern: Pattern) -> Match | None:
        """Step over the pattern if it is next."""
        if found := pattern.match(self.text, self.pos):
            self.pos = found.end()
        return found

    def take_until(self, end: int, label: Label) -> str:
        """Step to `end`, and label and return the text on the way, without the space around it."""
        text = self.text[self.pos : end].lstrip()
        start, self.pos = end - len(text), end
        if text := text.rstrip():
            self.spans.append((label, start, start + len(text)))
        return text

    def take_json(self) -> Any:
        """Step over a line of strict JSON and return it, or None. `values` reads whatever this does not."""
        line = self.sees(_PLAIN_LINE)
        try:
            value, length = _STRICT_JSON.raw_decode(line[0] if line else "")
        except (ValueError, RecursionError):
            return None
        self.pos += length
        return value

    def skip_space(self) -> str:
        found = self.take(_SPACE)
        return found[0] if found else ""

    def line_end(self) -> int:
        end = self.text.find("\n", self.pos)
        return len(self.text) if end < 0 else end

    def mark(self, label: Label, start: int, end: int) -> None:
        self.spans.append((label, start, end))

    def repair(self, name: str, start: int, end: int | None = None) -> None:
        self.repairs.append(Repair(name, (start, self.pos if end is None else end)))

    def fault(self, fault: Fault, start: int, **details: Any) -> Unreadable:
        """The error to raise about the text from `start` to here, or the next character if that is none."""
        end = min(max(self.pos, start + 1), len(self.text))
        return Unreadable(Retry(fault, (start, end), self.text[start:end].strip(), **details))


# Markers

# Read backwards from a marker in the middle of a line.
_BEFORE = regex.compile(
    r"""(?r)(?P<quoted>["'`“‘「]|^>\h{0,4}|\b(?:an?|the|my|as|like|with|was|is|use|using|used|try|tried"""
    r"|write|wrote|say|said|sent|of|after|before|then|e\.g\.|i\.e\.|last|previous)\h)"
    r"|(?P<line>^\h{0,40}|>\h{0,4})"
    r"|(?P<sentence>[.!?;。！？；…]\h{0,4})",
    FLAGS,
)

Place = Literal["line", "sentence", "loose", "quoted"]


class Marker(NamedTuple):
    kind: str
    start: int
    end: int
    place: Place
    """At the start of a line, after a sentence, elsewhere in a line, or only spoken of."""
    open_bold: str = ""
    """The stars of `**Final Answer: 42**`, which close after the text."""


def find_marker(text: str, start: int, end: int | None = None) -> Marker | None:
    found = MARKER.search(text, start, end)
    if found is None:
        return None
    start, end = found.span()
    if (kind := CLEAN.get(found[0])) and (start == 0 or text[start - 1] == "\n"):
        return Marker(kind, start, end, "line")
    kind = _kind(found["word"]) if found["word"] else str(found.lastgroup)
    place = "line" if found["line"] is not None or text[start - 1 : start] == "\n" else _place(text, start)
    return Marker(kind, start, end, place, "" if found["shut"] else found["bold"] or "")


def marker_follows(text: str, at: int) -> bool:
    gap = _SPACE.match(text, at)
    return bool(gap and MARKER.match(text, gap.end()))


def take_marker(scan: Scanner, marker: Marker) -> None:
    scan.pos = marker.start
    written = scan.take_until(marker.end, "marker")
    if marker.place != "line" or written not in CLEAN:
        scan.repair("marker_style", marker.start)


@functools.lru_cache(256)
def _kind(word: str) -> str:
    found = KIND.fullmatch(word)
    return str(found.lastgroup) if found else "answer"


def _place(text: str, start: int) -> Place:
    if _is_in_quotation(text, start):
        return "quoted"
    before = _BEFORE.match(text, 0, start)
    if before is None:
        return "loose"
    return "quoted" if before["quoted"] else "sentence" if before["sentence"] else "line"


def _is_in_quotation(text: str, start: int) -> bool:
    """A thought may quote a page that says `Stop. Action: ...`, and that must not run."""
    before = text[max(start - 1000, 0) : start].rpartition("\n")[2].replace('\\"', "")
    after, newline, _ = text[start : start + 1000].replace('\\"', "").partition("\n")
    may_close = not newline  # in a stream, the closing quote may be yet to come
    if any(before.count(quote) % 2 and (may_close or after.count(quote) % 2) for quote in '"`'):
        return True
    pairs = (("“", "”"), ("「", "」"))
    return any(
        before.rfind(left) > before.rfind(right) and (may_close or right in after) for left, right in pairs
    )


# Thinking

_OPEN = regex.compile(rf"(?<![`\"'“]){THINK_OPEN.pattern}(?!\h?tags?\b)", FLAGS)
_SPOKEN_OF = regex.compile(r"[`\"'”]|\h?(?:tags?\b|tokens?\b|blocks?\b|标签)")


def opens_thinking(text: str, marker: Marker) -> bool:
    return marker.place == "line" or not (marker.place == "quoted" or _SPOKEN_OF.match(text, marker.end))


def skip_thinking(scan: Scanner, opening: Marker) -> None:
    scan.take_until(opening.end, "marker")
    start = scan.pos
    close = end_of_thinking(scan.text, opening.start)
    scan.take_until(close.start() if close else len(scan.text), "thinking")
    if close is None:
        raise scan.fault("unclosed_thinking", start)
    scan.take_until(close.end(), "marker")


def find_stray_close(scan: Scanner) -> Match | None:
    """A `</think>` that a reading has not accounted for, and that makes all before it thinking.

    The chat template may have written the opening tag, or the thinking may have spoken of its own end.
    """
    text, spans = scan.text, scan.spans
    accounted = max((end for label, _, end in spans if label == "thinking"), default=0)
    closes = THINK_CLOSE.finditer(text, accounted)
    for close in itertools.islice(closes, 20):  # more would be the reply's subject, not its structure
        piece = next((piece for piece in spans if piece[1] <= close.start() < piece[2]), None)
        if piece and piece[0] == "marker":
            continue
        since = piece[1] if piece else min(scan.pos, close.start())
        inside = piece if piece and piece[0] in ("input", "answer") else None
        if not _OPEN.search(text, since, close.start()) and not _is_text(text, close, inside):
            return close
    return None


def after_draft(scan: Scanner, close: Match) -> Scanner:
    """The same reply, with all up to the stray tag taken as thinking."""
    fresh = Scanner(scan.text, scan.truncated)
    fresh.take_until(close.start(), "thinking")
    fresh.take_until(close.end(), "marker")
    fresh.repair("reopened_thinking" if _OPEN.search(scan.text, 0, close.start()) else "untagged_thinking", 0)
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


# Answers

_NEW_TURN_IN_LINE = regex.compile(r"(?<=[.!?。！？]\h)Question:[^\n:]{1,300}\h(?:Thought|Action):")
FINAL_LINE = regex.compile(line_marker("final"), FLAGS)
_CLOSING_TAG = regex.compile(r"</(\w++)>")
_ESCAPED = regex.compile(
    rf"{LINE_START}{LINE_ESCAPE}(?={LINE_ESCAPE}*+{MARKER_LINE})|(?<=[<\[\]/]){TOKEN_ESCAPE}"
)
_LIST_ITEM = regex.compile(r"\h*+(?:[-*+•]\h|\d++[.)、])")
_PLAIN_STEP = regex.compile(r"^(?:Action|Final\ Answer):", regex.MULTILINE)
# The end of a fence around the whole reply, and perhaps a last remark.
_WRAPPER_END = regex.compile(r"(?<![:：]\s*+)\n```\h*+\r?\n\s*+[^\n`]{1,100}+\Z|```\Z")
# What a prompt has in place of the answer.
PLACEHOLDER = regex.compile(
    r"[<\[](?:your|the|insert)\ (?:final\ )?(?:answer|response)(?:\ here)?[>\]]"
    r"|the\ final\ answer\ to\ the\ original\ input\ question|\.\.\.",
    FLAGS,
)


def reads_straight(text: str, marker: Marker) -> bool:
    """Whether the answer after this marker is the text as it comes, so that it can be shown as it comes."""
    plain = marker.kind == "final" and marker.place == "line" and not marker.open_bold
    return plain and not _LIST_ITEM.match(text, marker.start) and not in_fence(text, 0, marker.end)


def end_of_draft(text: str, marker: Marker) -> int:
    """Where a later line of the same turn shows that this answer was a draft or a point of a plan, or -1."""
    start = marker.end
    in_plan = text.startswith("Thought:") and _LIST_ITEM.match(text, marker.start)
    found = _PLAIN_STEP.search(text, start) if in_plan else None
    if not found and marker.kind == "answer":
        found = FINAL_LINE.search(text, start)
    if not found or in_fence(text, start, found.start()) or _new_turn(text, start, found.start()):
        return -1
    return found.start()


def read_answer(scan: Scanner, marker: Marker | None = None, limit: int | None = None) -> str:
    """Read from just after the marker, to `limit` at most."""
    text, start = scan.text, scan.pos
    end = len(text) if limit is None else limit
    if marker and marker.place != "line" and (found := _NEW_TURN_IN_LINE.search(text, start)):
        turn: int | None = _new_turn(text, start, found.start()) or found.start()
    else:
        turn = _new_turn(text, start, end)
    if turn:
        scan.repair("invented_turn", turn, end)
        end = turn
    elif scan.truncated and end == len(text):
        fault: Fault = "cut_off_answer" if scan.take_until(end, "answer") else "cut_off"
        # The space at the end is kept, because the rest of the answer will be joined to it.
        raise Unreadable(Retry(fault, (start, end), text[start:].lstrip()))
    elif (leftover := find_leftover(text, start, end)) < end:
        scan.repair("stop_fragment", leftover, end)
        end = leftover
    end = len(text[:end].rstrip())
    wrapped = in_fence(text, 0, start) and in_fence(text, start, end)
    if wrapped and (fence := _WRAPPER_END.search(text, max(start, end - 200), end)):
        scan.repair("fence", *fence.span())
        end = fence.start()
    answer = scan.take_until(max(start, end), "answer")
    first_line, newline, rest = answer.partition("\n")
    if marker and marker.open_bold and first_line.count(marker.open_bold) % 2:
        before, _, after = first_line.rpartition(marker.open_bold)
        return f"{before}{after}{newline}{rest}".strip()
    return answer


def find_leftover(text: str, start: int, end: int) -> int:
    """Where the tokens begin that follow an answer and are no part of it, or else `end`."""
    found = LEFTOVER.search(text, max(start, len(text[:end].rstrip()) - 100), end)
    pieces = found.starts("piece") if found else []
    return next((at for at in pieces if not closes_own_tag(text, start, at)), end)


def closes_own_tag(text: str, start: int, at: int) -> bool:
    """Whether the tag at `at` belongs to the text from `start`: that opened it, or speaks of it."""
    if not (tag := _CLOSING_TAG.match(text, at)):
        return False
    opening = f"<{tag[1]}>"
    if text.count(opening, start, at) > text.count(tag[0], start, at):
        return True
    return text[at - 1] == " " and opening not in text[:start]


def restore(value: Any) -> Any:
    """Undo `write.defuse` in text that a model copied from its prompt."""
    if isinstance(value, dict):
        return {key: restore(item) for key, item in value.items()}
    if isinstance(value, list):
        return [restore(item) for item in value]
    if isinstance(value, str) and (LINE_ESCAPE in value or TOKEN_ESCAPE in value):
        return _ESCAPED.sub("", value)
    return value


def in_fence(text: str, start: int, end: int) -> bool:
    return text.count("```", start, end) % 2 == 1


def _new_turn(text: str, start: int, end: int) -> int | None:
    fences, counted = 0, start
    wrapped = in_fence(text, 0, start)
    for turn in NEW_TURN.finditer(text, start, end):
        fences += text.count("```", counted, turn.start()) + text.count("~~~", counted, turn.start())
        counted = turn.start()
        if fences % 2 == 0 or (wrapped and text.endswith("```\n\n", start, counted)):
            return counted
    return None


# Other text

_OPENING_FENCE = regex.compile(r"[\s\ufeff]*+```\w*+\h*+\r?\n")
_LAST_FENCE = regex.compile(r"(?r)```\w{0,12}")
_ONLY_FENCES = regex.compile(r"(?:[\s,;]++|`++\w*+)*+")


def take_without_fences(scan: Scanner, end: int, label: Label, first: bool) -> str:
    """Take the text up to `end`, less a fence that is around the whole reply or around a call."""
    stop = end
    if scan.text.find("```", scan.pos, end) >= 0:
        if first and (opening := _OPENING_FENCE.match(scan.text, scan.pos, end)):
            scan.pos = opening.end()
        text = scan.text[scan.pos : end].rstrip()
        if _ONLY_FENCES.fullmatch(text):
            stop = scan.pos
        elif text.count("```") % 2 and (fence := _LAST_FENCE.match(text)):
            stop = scan.pos + fence.start()
    text = scan.take_until(stop, label)
    scan.pos = end
    return text
