"""Find the next marker that counts, as against one that is quoted, drafted or only spoken of."""

from react.parser.answers import NEW_TURN, end_of_draft
from react.parser.calls.objects import read_object
from react.parser.markers import FLAGS, WORDS, Marker, find_marker
from react.parser.names import Tools, find_tool, means_answer
from react.parser.outcome import Unreadable
from react.parser.source import MAX_MARKERS, Source
from react.parser.thinking import opens_thinking
from react.text.patterns import lazy_pattern

CALL_KINDS = ("action", "native", "object")

_ADJACENT = lazy_pattern(r"\s{0,8}")
_INPUT = rf"\*{{0,3}}(?:{WORDS['input']})"
_NAME = lazy_pattern(rf"([^\n(\[{{:：]{{1,100}}?)(?:[(\[{{\n]|\Z|{_INPUT})", FLAGS)
_INPUT_FOLLOWS = lazy_pattern(rf"[^\n]{{0,80}}?\s{{1,4}}{_INPUT}", FLAGS)
_INPUT_MARKER = lazy_pattern(rf"{_INPUT}\**+[:：]", FLAGS)
_PAYLOAD = lazy_pattern(r"\s{0,20}(?:[{\[<]|```|[\w.]{1,80}+(?:[(\[{<>]|:\d|\n<))")
_CALL_KEY = lazy_pattern(r"""["'{](?:action|arguments|parameters|tool)""")
_CLAUSE_END = lazy_pattern(r"\n|\.\h|。|\b(?:but|so)\b")
_EXAMPLE = lazy_pattern(
    r"\b(?:example|e\.g|for\ instance|earlier|previous(?:ly)?|already"
    r"|could|would(?!\ like)|might|sent|tried|I\ used)\b|例如|比如|之前",
    FLAGS,
)
_IMAGINED = lazy_pattern(r"\bhypothetical|\bI\ would(?:\ take|:)", FLAGS)


class Scanner:
    last_resort: Marker | None = None
    """A `Final Answer:` inside a sentence. It counts if no marker comes after it."""
    _seen = 0
    _quiz = False
    """Whether unmarked text had a `Question:`, so that an `Answer:` belongs to that."""
    _draft_end = -1
    """An answer before this place is only a draft."""

    def __init__(self, source: Source, tools: Tools) -> None:
        self.source = source
        self.tools = tools

    def next_marker(self, marked: bool, called: bool) -> Marker | None:
        """The cursor stays put. `marked` and `called` say whether a marker, or a call, came before."""
        text, at = self.source.text, self.source.pos
        while at < len(text) and (marker := find_marker(text, at)):
            self._seen += 1
            if self._seen > MAX_MARKERS:
                raise self.source.fault("too_long", at)
            if marker.place != "line" and _ADJACENT.fullmatch(text, self.source.pos, marker.start):
                marker = marker._replace(place="line")  # straight after a value or a tag is as good
            at = marker.end
            if not self._counts(marker, marked, called):
                continue
            if marker.kind != "object" or not (end := _end_of_data(text, marker, self.tools)):
                return marker
            at = max(at, end)
        return None

    def _counts(self, marker: Marker, marked: bool, called: bool) -> bool:
        kind, place, text = marker.kind, marker.place, self.source.text
        if kind == "think":
            return opens_thinking(text, marker)
        if kind == "result":
            return called and (place == "line" or text[marker.start] == "<")
        if place == "quoted":
            return False
        if kind in CALL_KINDS:
            return place == "line" or _looks_like_call(text, marker, self.tools)
        if kind == "question":
            self._quiz = not marked
            return place == "line" and bool(called or NEW_TURN.match(text, marker.start))
        if kind in ("final", "answer") and not called:
            in_quiz = kind == "answer" and self._quiz and not marked
            return not in_quiz and self._begins_answer(marker)
        if kind in ("thought", "input"):
            return place == "line" or (place == "sentence" and kind == "thought" and marked)
        return place == "line" or called or kind in ("noise", "channel")

    def _begins_answer(self, marker: Marker) -> bool:
        text = self.source.text
        if marker.place == "line" and self._draft_end < marker.start:
            self._draft_end = end_of_draft(text, marker)
        if marker.start < self._draft_end:
            return False
        if marker.place == "line" or (marker.kind, marker.place) == ("final", "sentence"):
            return True
        set_apart = text[marker.start - 1] in " ,，" and not text[marker.start].islower()
        if not self.last_resort and (marker.place == "sentence" or (marker.kind == "final" and set_apart)):
            self.last_resort = marker
        return False


def _looks_like_call(text: str, marker: Marker, tools: Tools) -> bool:
    """In the middle of a line, a marker needs the makings of a call after it."""
    if marker.kind == "object":
        return marker.place == "sentence" or text.endswith((": ", ":", "："), 0, marker.start)
    if marker.kind == "native" or text[marker.end : marker.end + 8].lstrip().startswith(("{", "```")):
        return bool(_PAYLOAD.match(text, marker.end)) or text[marker.end - 1] == "="
    name = _NAME.match(text, marker.end)
    if name and (find_tool(name[1], tools) or means_answer(name[1])):
        return True
    return bool(_INPUT_FOLLOWS.match(text, marker.end))


def _end_of_data(text: str, marker: Marker, tools: Tools) -> int | None:
    """Where the object at the marker ends, if it is only data. None if it describes a call."""
    trial = Source(text)
    trial.pos = marker.start
    try:
        return trial.pos if read_object(trial, tools, marked=False) is None else None
    except Unreadable as error:
        is_call = error.retry.fault != "bad_input" or _CALL_KEY.search(text, marker.start, trial.pos)
        return None if is_call else trial.pos


def is_example(before: str) -> bool:
    """Whether the text that introduces a call object speaks of it as possible, or as past."""
    return bool(_IMAGINED.search(before) or _EXAMPLE.search(_CLAUSE_END.split(before[-300:])[-1]))


def holds_call(thought: str) -> bool:
    """If an observation comes straight after a call that seemed only spoken of, the call was meant."""
    return bool(_INPUT_MARKER.search(thought[-1000:].rpartition("\n")[2]))
