"""Stage 1: a cursor over the reply, which finds each marker and where thinking and answers end."""

import itertools
import json
from typing import Any, Literal, NamedTuple, cast

import regex

from react.parser import markers
from react.parser.markers import caseless
from react.parser.outcome import Fault, Label, Piece, Repair, Retry, Unreadable
from react.text import Match, Pattern, lazy_pattern


class Bare(str):
    """A number or word that had no quotes. The schema decides whether `2025.10` is a number or a month."""


_PLAIN_LINE = lazy_pattern(r"[{\[][^\\\n]{1,4000}+")  # a backslash may be meant literally


def _distinct(members: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(members)
    if len(value) < len(members):
        raise ValueError("duplicate key")
    return value


_STRICT = json.JSONDecoder(parse_float=Bare, parse_int=Bare, parse_constant=int, object_pairs_hook=_distinct)

MAX_LENGTH = 2_000_000
MAX_DEPTH = 50
MAX_CALLS = 100
MAX_MARKERS = 10_000

_SPACE = lazy_pattern(r"\s*+")


class Scanner:
    """The cursor that every stage moves. `sees` looks ahead; `take` and `take_until` step forward."""

    def __init__(self, text: str, truncated: bool = False) -> None:
        self.text = text
        self.truncated = truncated
        self.pos = 0
        self.tool = ""
        """The tool whose input is being read. A fault names it, so that feedback can show a correct call."""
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
            value, length = _STRICT.raw_decode(line[0] if line else "")
        except (ValueError, RecursionError):
            return None
        self.pos += length
        return value

    def take_marker(self, marker: "Marker") -> None:
        self.pos = marker.start
        if self.take_until(marker.end, "marker") not in markers.CLEAN or marker.place != "line":
            self.repair("marker_style", marker.start)

    def skip_space(self) -> str:
        return cast(Match, self.take(_SPACE))[0]

    def line_end(self) -> int:
        end = self.text.find("\n", self.pos)
        return len(self.text) if end < 0 else end

    def repair(self, name: str, start: int, end: int | None = None) -> None:
        self.repairs.append(Repair(name, (start, self.pos if end is None else end)))

    def fault(self, fault: Fault, start: int, **details: Any) -> Unreadable:
        """The error to raise about the text from `start` to here, or the next character if that is none."""
        end = min(max(self.pos, start + 1), len(self.text))
        return Unreadable(Retry(fault, (start, end), self.text[start:end].strip(), self.tool, **details))


# --- Markers ---
# Read backwards from a marker in the middle of a line.
_BEFORE = caseless(
    r"""(?r)(?P<quoted>["'`“‘「¦]|^>\h{0,4}|\b(?:an?|the|my|as|like|with|was|is|use|using|used|try|tried"""
    r"|write|wrote|say|said|sent|of|after|before|then|e\.g\.|i\.e\.|last|previous)\h)"
    r"|(?P<line>^\h{0,40}|>\h{0,4})"
    r"|(?P<sentence>[.!?;。！？；…]\h{0,4})"
)

# The rest of a line with nothing that a marker needs, which is quicker to step over than to search.
_PLAIN_WORDS = caseless(r"(?!^|[^\n]{0,500}?assistant)[\w ,.'’!?()，。-]{0,500}+(?=\n)")

Place = Literal["line", "sentence", "loose", "quoted"]


class Marker(NamedTuple):
    kind: str
    start: int
    end: int
    place: Place  # at the start of a line, after a sentence, elsewhere in a line, or only spoken of
    open_bold: str = ""  # the stars of `**Final Answer: 42**`, which close after the text


def find_marker(text: str, start: int, end: int | None = None) -> Marker | None:
    plain = _PLAIN_WORDS.match(text, start, end)
    if not (found := markers.MARKER.search(text, plain.end() if plain else start, end)):
        return None
    start, end = found.span()
    named = markers.KIND.fullmatch(found["word"]) if found["word"] else found
    kind = str(named.lastgroup) if named else "answer"  # `AI:` is a word only after its question
    place = "line"
    if start and text[start - 1] != "\n":
        before = _BEFORE.match(text, 0, start)
        place = "quoted" if _is_in_quotation(text, start) else str(before.lastgroup) if before else "loose"
    return Marker(kind, start, end, cast(Place, place), "" if found["shut"] else found["bold"] or "")


def marker_follows(text: str, at: int) -> bool:
    return bool(markers.MARKER.match(text, cast(Match, _SPACE.match(text, at)).end()))


def _is_in_quotation(text: str, start: int) -> bool:
    """A thought may quote a page that says `Stop. Action: ...`, and that must not run."""
    before = text[max(start - 1000, 0) : start].rpartition("\n")[2].replace('\\"', "")
    after, newline, _ = text[start : start + 1000].replace('\\"', "").partition("\n")
    # On a last line, which may be streaming, the closing quote may be yet to come.
    straight = (before.count(quote) % 2 and (not newline or after.count(quote) % 2) for quote in '"`')
    paired = (before.rfind(a) > before.rfind(b) and (not newline or b in after) for a, b in ("“”", "「」"))
    return any(straight) or any(paired)


# --- Thinking ---
_OPEN = caseless(rf"(?<![`\"'“]){markers.THINK_OPEN.pattern}(?!\h?tags?\b)")
SPOKEN_OF = lazy_pattern(r"[`\"'”]|\h?(?:tags?\b|tokens?\b|blocks?\b|标签)")


def skip_thinking(scan: Scanner, opening: Marker) -> None:
    scan.take_until(opening.end, "marker")
    close = markers.end_of_thinking(scan.text, opening.start)
    scan.take_until(close.start() if close else len(scan.text), "thinking")
    if close is None:
        raise scan.fault("unclosed_thinking", opening.end)
    scan.take_until(close.end(), "marker")


def find_stray_close(scan: Scanner) -> Match | None:
    """A `</think>` that a reading has not accounted for, and that makes all before it thinking.

    The chat template may have written the opening tag, or the thinking may have spoken of its own end.
    """
    text, spans = scan.text, scan.spans
    accounted = max((end for label, _, end in spans if label == "thinking"), default=0)
    closes = markers.THINK_CLOSE.finditer(text, accounted)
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
    in_code = inside and in_fence(text, inside[1], start) and "```" in text[end:]
    in_value = inside and inside[0] == "input" and text[inside[1]] in "{[(\"'<"
    if in_string or in_code or in_value or SPOKEN_OF.match(text, end):
        return True
    if marker_follows(text, end):
        return False
    if inside is None:
        return before.endswith(" ") and after.startswith(" ")
    # In an answer or a bare input, a real tag ends its line, and nothing introduces it.
    introduced = text[inside[1] : start].rstrip().endswith((":", "："))
    return bool(after.strip()) or before.endswith(" ") or introduced


# --- Answers ---
_NEW_TURN_IN_LINE = lazy_pattern(r"(?<=[.!?。！？]\h)Question:[^\n:]{1,300}\h(?:Thought|Action):")
FINAL_LINE = caseless(markers.line_marker("final"))
_TOKEN = caseless(markers.SPECIAL)
_CLOSING_TAG = lazy_pattern(r"</(\w++)>")
_LIST_ITEM = lazy_pattern(r"\h*+(?:[-*+•]\h|\d++[.)、])")
_PLAIN_STEP = lazy_pattern(r"^(?:Action|Final Answer):", regex.MULTILINE)
# The end of a fence around the whole reply, and perhaps a last remark.
_WRAPPER_END = lazy_pattern(r"(?<![:：]\s*+)\n```\h*+\r?\n\s*+[^\n`]{1,100}+\Z|```\Z")
# What a prompt has in place of the answer.
PLACEHOLDER = caseless(
    r"[<\[](?:your|the|insert) (?:final )?(?:answer|response)(?: here)?[>\]]"
    r"|the final answer to the original input question|\.\.\."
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
    leftover = find_leftover(text, start, end)
    in_line = _NEW_TURN_IN_LINE.search(text, start) if marker and marker.place != "line" else None
    if turn := _new_turn(text, start, in_line.start() if in_line else end) or (in_line and in_line.start()):
        scan.repair("invented_turn", turn, end)
        end = turn
    elif leftover < end and not (scan.truncated and text[leftover].isalpha()):  # `Obs` may begin `Obstacles`
        scan.repair("stop_fragment", leftover, end)
        end = leftover
    elif scan.truncated and end == len(text):
        fault: Fault = "cut_off_answer" if scan.take_until(end, "answer") else "cut_off"
        # The space at the end is kept, because the rest of the answer will be joined to it.
        raise Unreadable(Retry(fault, (start, end), text[start:].lstrip()))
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
    """Where the tokens begin that follow an answer or an input and are no part of it, or else `end`."""
    found = itertools.islice(markers.LEFTOVER.finditer(text, start, end, overlapped=True), 50)
    return next((tag.start() for tag in found if not is_own_tag(text, start, tag.start())), end)


def is_own_tag(text: str, start: int, at: int) -> bool:
    """Whether the tag or token at `at` belongs to the text from `start`, which opened it or speaks of it."""
    if not (tag := _CLOSING_TAG.match(text, at)):
        return bool(_TOKEN.search(text, start, at)) or (in_fence(text, start, at) and "```" in text[at:])
    may_be_text = text[at - 1] == " " or not markers.MARKER.match(text, at)
    is_stray = may_be_text and text.find(f"<{tag[1]}>", 0, start) < 0
    return is_stray or text.count(f"<{tag[1]}", start, at) > text.count(tag[0], start, at)


def restore(text: str) -> str:
    """Undo `write.defuse` in text that a model copied from its prompt."""
    return text if text.isascii() else markers.ESCAPED.sub("", text)


def in_fence(text: str, start: int, end: int) -> bool:
    return text.count("```", start, end) % 2 == 1


def _new_turn(text: str, start: int, end: int) -> int | None:
    fences, counted = 0, start
    wrapped = in_fence(text, 0, start)
    for turn in markers.NEW_TURN.finditer(text, start, end):
        fences += text.count("```", counted, turn.start()) + text.count("~~~", counted, turn.start())
        counted = turn.start()
        if fences % 2 == 0 or (wrapped and text.endswith("```\n\n", start, counted)):
            return counted
    return None


# --- Other text ---
_OPENING_FENCE = lazy_pattern(r"[\s\ufeff]*+```\w*+\h*+\r?\n")
_LAST_FENCE = lazy_pattern(r"(?r)```\w{0,12}")
_ONLY_FENCES = lazy_pattern(r"(?:[\s,;]++|`{3,}+\w*+|`++(?!\S))*+")


def take_without_fences(scan: Scanner, end: int, label: Label, first: bool) -> str:
    """Take the text up to `end`, less a fence that is around the whole reply or around a call."""
    if first and (opening := _OPENING_FENCE.match(scan.text, scan.pos, end)):
        scan.pos = opening.end()
    text, stop = scan.text[scan.pos : end].rstrip(), end
    if _ONLY_FENCES.fullmatch(text):
        stop = scan.pos
    elif text.count("```") % 2 and (fence := _LAST_FENCE.match(text)):
        stop = scan.pos + fence.start()
    text = scan.take_until(stop, label)
    scan.pos = end
    return text
