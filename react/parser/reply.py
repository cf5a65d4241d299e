"""Go through a reply from marker to marker, and decide what it means."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from react.events import Call
from react.parser import mentions
from react.parser.answers import NEW_TURN, PLACEHOLDER, end_of_draft, read_answer, reads_straight
from react.parser.bare import STOP_FRAGMENT
from react.parser.calls import read_action, read_finish, take_marker
from react.parser.clean import read_clean
from react.parser.markers import Marker, find_marker
from react.parser.names import Tools
from react.parser.native import read_native
from react.parser.objects import Meaning, read_object
from react.parser.outcome import Actions, Fault, Final, Label, Outcome, Retry, Unreadable
from react.parser.prose import prose_of, take_without_fences
from react.parser.source import MAX_CALLS, MAX_LENGTH, MAX_MARKERS, Source
from react.parser.thinking import after_draft, find_stray_close, opens_thinking, skip_thinking
from react.text.patterns import lazy_pattern
from react.tool import Tool, ToolLike, as_tool

_MAX_DRAFTS = 3
_CALLS = ("action", "native", "object")
_MAY_BE_CUT_OFF = ("bad_input", "unknown_tool", "no_tool", "ambiguous_input")
_NEXT_CALL_BEGUN = lazy_pattern(r"(?r)\n(?:Act(?:i(?:on?)?)?|\{[^\n}]{0,40}|<tool\w{0,10})")
_ADJACENT = lazy_pattern(r"\s{0,8}")


def parse(reply: str, tools: Iterable[ToolLike] | Mapping[str, Tool], truncated: bool = False) -> Outcome:
    """Read a model's reply as calls, as an answer, or as a reason to ask again.

    `truncated` says that the token limit cut the reply short. No reply makes this raise.
    """
    known = index(tools)
    return read_clean(reply, known) or read(reply, known, truncated).outcome


def index(tools: Iterable[ToolLike] | Mapping[str, Tool]) -> Tools:
    """Tools by name. Logs of other agents sometimes list a name twice, and then the first counts."""
    if type(tools) is dict or isinstance(tools, Mapping):
        return tools
    found: dict[str, Tool] = {}
    for tool in map(as_tool, tools):
        found.setdefault(tool.name, tool)
    return found


def read(reply: str, tools: Tools, truncated: bool) -> "Reading":
    """Read once, and again after each stray `</think>`, which shows that what came before was a draft."""
    reading = Reading(Source(reply, truncated), tools)
    for _ in range(_MAX_DRAFTS):
        if not (close := find_stray_close(reading.source)):
            break
        drafted = any(label == "answer" for label, _, _ in reading.source.spans)
        reading = Reading(after_draft(reading.source, close), tools)
        if drafted and isinstance(reading.outcome, Retry) and reading.outcome.fault == "prose":
            reading.outcome = replace(reading.outcome, fault="no_action")  # either side could be the answer
    return reading


class Reading:
    """One pass over a reply. `outcome` is the result.

    `_scan` is the loop. For each marker, `_counts` says whether it is one, and `_follow` acts on it. Every
    pass ends in `_called`, `_answered` or a retry.
    """

    calls: tuple[Call, ...] = ()
    thought = ""
    """The thoughts that came before the newest call."""
    label: Label = "thought"
    """What the text up to the next marker is."""
    flowing: Label | None = None
    """What more text would be, if the reply went on. None if that is not yet known."""
    marked = False
    """Whether any marker was met, without which the reply is prose."""
    quiz = False
    """Whether unmarked text had a `Question:`, so that an `Answer:` belongs to that."""
    draft_end = -1
    """An answer before this place is only a draft."""
    unsure: Marker | None = None
    """A call that may only be spoken of. It stands if nothing but an observation follows it."""
    last_resort: Marker | None = None
    """A `Final Answer:` inside a sentence. It counts if no marker comes after it."""

    def __init__(self, source: Source, tools: Tools) -> None:
        self.source = source
        self.tools = tools
        self._thoughts: list[str] = []
        self._actions = 0
        self._start = source.pos
        try:
            self.outcome = self._scan()
        except Unreadable as error:
            self.outcome = self._failed(error.retry)
        except RecursionError:  # a schema of unions within unions multiplies the depth of a value
            self.outcome = self._retry("too_deep")

    def _scan(self) -> Outcome:
        source = self.source
        if len(source.text) > MAX_LENGTH:
            raise Unreadable(Retry("too_long", (MAX_LENGTH, len(source.text))))
        at = source.pos
        for _ in range(MAX_MARKERS + 1):
            if at == len(source.text) or not (marker := find_marker(source.text, at)):
                return self._finish()
            if marker.place != "line" and _ADJACENT.fullmatch(source.text, source.pos, marker.start):
                marker = marker._replace(place="line")  # straight after a value or a tag is as good
            at = marker.end
            if not self._counts(marker):
                continue
            if marker.kind == "object" and (end := mentions.end_of_data(source.text, marker, self.tools)):
                at = max(at, end)
                continue
            if outcome := self._follow(marker):
                return outcome
            at = source.pos
        raise source.fault("too_long", at)

    def _counts(self, marker: Marker) -> bool:
        """Whether this is a marker, and not text that looks like one."""
        kind, place, text = marker.kind, marker.place, self.source.text
        if kind == "think":
            return opens_thinking(text, marker)
        if kind == "result":
            return bool(self.calls) and (place == "line" or text[marker.start] == "<")
        if place == "quoted":
            return False
        if kind in _CALLS:
            return place == "line" or mentions.looks_like_call(text, marker, self.tools)
        if kind == "question":
            self.quiz = not self.marked
            return place == "line" and bool(self.calls or NEW_TURN.match(text, marker.start))
        if kind in ("final", "answer") and not self.calls:
            return self._begins_answer(marker)
        if kind in ("thought", "input"):
            return place == "line" or (place == "sentence" and kind == "thought" and self.marked)
        return place == "line" or bool(self.calls) or kind in ("noise", "channel")

    def _begins_answer(self, marker: Marker) -> bool:
        text = self.source.text
        if marker.kind == "answer" and self.quiz and not self.marked:
            return False
        if marker.place == "line" and self.draft_end < marker.start:
            self.draft_end = end_of_draft(text, marker)
        if marker.start < self.draft_end:
            return False
        if marker.place == "line" or (marker.kind, marker.place) == ("final", "sentence"):
            return True
        set_apart = text[marker.start - 1] in " ,，" and not text[marker.start].islower()
        if not self.last_resort and (marker.place == "sentence" or (marker.kind == "final" and set_apart)):
            self.last_resort = marker
        return False

    def _follow(self, marker: Marker) -> Outcome | None:
        """Act on a marker. Returns the outcome if that settles it."""
        source, kind = self.source, marker.kind
        between = self._take_text(marker.start)
        if kind == "noise":
            source.take_until(marker.end, "discarded")
            return None
        if self.calls and (ending := self._ending(marker, between)) is not None:
            return self._called(ending)
        if kind == "observation" and mentions.holds_call(between):
            raise source.fault("ambiguous_action", marker.start)
        self.last_resort = None
        if kind == "think":
            source.take_until(marker.end, "marker")
            self.flowing = "thinking"
            skip_thinking(source)
            self.flowing = None
            return None
        return self._begin_part(marker, between)

    def _begin_part(self, marker: Marker, between: str) -> Outcome | None:
        source, kind = self.source, marker.kind
        self.marked = True
        if kind != "object":
            take_marker(source, marker)
        if kind == "input":
            raise source.fault("no_tool", marker.start)
        if kind in ("final", "answer") or (kind == "channel" and not mentions.opens_with_marker(source)):
            self.flowing = "answer" if reads_straight(source.text, marker) else None
            return self._answered(read_answer(source, marker))
        self.label = "thought" if kind in ("thought", "channel") else "discarded"
        return self._act(marker, between) if kind in _CALLS or kind == "finish" else None

    def _ending(self, marker: Marker, between: str) -> str | None:
        """After a call: the repair for leaving out the rest of the reply, or None to read on."""
        if marker.kind in ("observation", "result"):
            if self.unsure and between and self.unsure.place != "line":
                raise self.source.fault("ambiguous_action", self.unsure.start)
            return "made_up_observation"
        more_of_the_same = self.unsure and marker.kind == self.unsure.kind != "action" and not between
        if self.unsure and not more_of_the_same and (self.unsure.place != "line" or marker.kind in _CALLS):
            raise self.source.fault("ambiguous_action", self.unsure.start)
        if marker.kind in ("final", "answer", "channel", "finish"):
            return "answer_after_action"
        return "invented_turn" if marker.kind == "question" else None

    def _act(self, marker: Marker, between: str) -> Outcome | None:
        source = self.source
        self._actions += 1
        if max(self._actions, len(self.calls)) > MAX_CALLS:
            raise source.fault("too_long", marker.start)
        if marker.place == "loose" or marker.kind == "object":
            if (self.calls and between) or (marker.kind == "object" and mentions.is_example(between)):
                raise source.fault("ambiguous_action", marker.start)
            self.unsure = marker
        meaning = self._read_meaning(marker)
        if isinstance(meaning, str):
            return self._called("answer_after_action") if self.calls else self._answered(meaning)
        if meaning:
            self.calls += tuple(meaning)
            self.thought = "\n".join(self._thoughts)
        return None

    def _read_meaning(self, marker: Marker) -> Meaning:
        if marker.kind == "action":
            return read_action(self.source, self.tools)
        if marker.kind == "object":
            return read_object(self.source, self.tools, marked=False)
        if marker.kind == "finish":
            return read_finish(self.source)
        self.source.repair("call_tokens", marker.start)
        return read_native(self.source, self.tools)

    def _take_text(self, end: int) -> str:
        """Take the text up to a marker, without a fence that belongs to what is around it."""
        source = self.source
        if source.pos >= end:
            return ""
        start = source.pos
        text = take_without_fences(source, end, self.label, first=not self.marked)
        if text and self.label == "thought":
            self._thoughts.append(text)
        elif text and self.calls:
            source.repair("trailing_text", start)
        return text

    def _finish(self) -> Outcome:
        """The reply ended without an answer."""
        source = self.source
        if self.calls:
            return self._called(None)
        if self.last_resort and not source.truncated:
            return self._follow(self.last_resort) or self._retry("no_action")
        if self.marked and self.label == "thought":
            self.flowing = "thought"
        self._take_text(len(source.text))
        if source.truncated:
            return self._retry("cut_off")
        if self.marked:
            return self._retry("no_action")
        prose = prose_of(source, self.tools)
        return self._retry("no_action" if prose is None else "prose" if prose else "empty", prose or "")

    def _called(self, ending: str | None) -> Outcome:
        source = self.source
        end = len(source.text)
        if ending:
            source.repair(ending, source.pos, end)
        elif source.pos < end:
            fragment = STOP_FRAGMENT.search(source.text, source.pos)
            rest = self._take_text(fragment.start() if fragment else end)
            if self.unsure and rest and self.unsure.place != "line":
                raise source.fault("ambiguous_action", self.unsure.start)
            if source.truncated and _NEXT_CALL_BEGUN.match(source.text):
                raise source.fault("cut_off", source.text.rfind("\n") + 1)
            if fragment:
                source.repair("stop_fragment", *fragment.span())
        if source.pos < end:
            source.take_until(end, "discarded")
        if len(self.calls) > MAX_CALLS:
            raise source.fault("too_long", 0)
        return Actions(self.calls, self.thought, tuple(source.repairs), tuple(source.spans))

    def _answered(self, answer: str) -> Outcome:
        source = self.source
        if not answer or PLACEHOLDER.fullmatch(answer):
            return self._retry("empty_answer")
        if source.pos < len(source.text):
            self.flowing = None
            source.take_until(len(source.text), "discarded")
        return Final(answer, "\n".join(self._thoughts), tuple(source.repairs), tuple(source.spans))

    def _retry(self, fault: Fault, text: str = "") -> Retry:
        source = self.source
        span = (self._start, len(source.text))
        return Retry(fault, span, text, repairs=tuple(source.repairs), spans=tuple(source.spans))

    def _failed(self, retry: Retry) -> Retry:
        source = self.source
        at_the_end = not source.text[source.pos :].strip()
        if source.truncated and at_the_end and retry.fault in _MAY_BE_CUT_OFF:
            retry = replace(retry, fault="cut_off")
        return replace(retry, repairs=tuple(source.repairs), spans=tuple(source.spans))
