"""The loop: go through a reply from marker to marker, until it is plain what the reply means."""

from dataclasses import replace

from react.events import Call
from react.parser.answers import PLACEHOLDER, read_answer, reads_straight
from react.parser.calls.actions import read_action, read_finish
from react.parser.calls.objects import read_object
from react.parser.calls.tokens import read_tokens
from react.parser.inputs.unquoted import STOP_FRAGMENT
from react.parser.markers import Marker, marker_follows, take_marker
from react.parser.names import Tools
from react.parser.outcome import Actions, Fault, Final, Label, Outcome, Retry, Unreadable
from react.parser.prose import prose_of, take_without_fences
from react.parser.scanner import CALL_KINDS, Scanner, holds_call, is_example
from react.parser.source import MAX_CALLS, MAX_LENGTH, Source
from react.parser.thinking import skip_thinking
from react.text.patterns import lazy_pattern

_READERS = {"action": read_action, "object": read_object, "native": read_tokens}
# After a call, the markers that end the reply, and the repair for leaving out the rest.
_ENDINGS = {
    **dict.fromkeys(["observation", "result"], "made_up_observation"),
    **dict.fromkeys(["final", "answer", "channel", "finish"], "answer_after_action"),
    "question": "invented_turn",
}
_MAY_BE_CUT_OFF = ("bad_input", "unknown_tool", "no_tool", "ambiguous_input")
_NEXT_CALL_BEGUN = lazy_pattern(r"(?r)\n(?:Act(?:i(?:on?)?)?|\{[^\n}]{0,40}|<tool\w{0,10})")


class Reading:
    """One pass over a reply. `outcome` is the result.

    `_scan` is the loop, and `_follow` acts on one marker. A pass ends in `_called`, `_answered` or a retry.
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
    unsure: Marker | None = None
    """A call that may only be spoken of. It stands if nothing but an observation follows it."""

    def __init__(self, source: Source, tools: Tools) -> None:
        self.source = source
        self.tools = tools
        self._scanner = Scanner(source, tools)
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
        while marker := self._scanner.next_marker(self.marked, bool(self.calls)):
            if outcome := self._follow(marker):
                return outcome
        return self._finish()

    def _follow(self, marker: Marker) -> Outcome | None:
        """Act on a marker. Returns the outcome if that settles it."""
        source, kind = self.source, marker.kind
        between = self._take_text(marker.start)
        if kind == "noise":
            source.take_until(marker.end, "discarded")
            return None
        if self.calls and self.unsure and _shows_doubt(self.unsure, between, marker):
            raise source.fault("ambiguous_action", self.unsure.start)
        if self.calls and kind in _ENDINGS:
            return self._called(_ENDINGS[kind])
        if kind == "observation" and holds_call(between):
            raise source.fault("ambiguous_action", marker.start)
        self._scanner.last_resort = None
        if kind == "think":
            self.flowing = "thinking"
            skip_thinking(source, marker)
            self.flowing = None
            return None
        self.marked = True
        if kind != "object":  # which begins with its own brace
            take_marker(source, marker)
        if kind == "input":
            raise source.fault("no_tool", marker.start)
        if kind in ("final", "answer") or (kind == "channel" and not marker_follows(source.text, source.pos)):
            self.flowing = "answer" if reads_straight(source.text, marker) else None
            return self._answered(read_answer(source, marker))
        self.label = "thought" if kind in ("thought", "channel") else "discarded"
        return self._act(marker, between) if kind in _READERS or kind == "finish" else None

    def _act(self, marker: Marker, between: str) -> Outcome | None:
        source = self.source
        if marker.place == "loose" or marker.kind == "object":
            if (self.calls and between) or (marker.kind == "object" and is_example(between)):
                raise source.fault("ambiguous_action", marker.start)
            self.unsure = marker
        if marker.kind == "native":
            source.repair("call_tokens", marker.start)
        meaning = (
            read_finish(source) if marker.kind == "finish" else _READERS[marker.kind](source, self.tools)
        )
        if isinstance(meaning, str):
            return self._called("answer_after_action") if self.calls else self._answered(meaning)
        if meaning:
            self.calls += tuple(meaning)
            self.thought = "\n".join(self._thoughts)
        self._actions += 1
        if max(self._actions, len(self.calls)) > MAX_CALLS:
            raise source.fault("too_long", marker.start)
        return None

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
        if self._scanner.last_resort and not source.truncated:
            return self._follow(self._scanner.last_resort) or self._retry("no_action")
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
        source.take_until(end, "discarded")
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
        return self._failed(Retry(fault, (self._start, len(self.source.text)), text))

    def _failed(self, retry: Retry) -> Retry:
        source = self.source
        at_the_end = not source.text[source.pos :].strip()
        if source.truncated and at_the_end and retry.fault in _MAY_BE_CUT_OFF:
            retry = replace(retry, fault="cut_off")
        return replace(retry, repairs=tuple(source.repairs), spans=tuple(source.spans))


def _shows_doubt(call: Marker, between: str, following: Marker) -> bool:
    """Whether what comes after an unsure call suggests that the call was only spoken of."""
    if following.kind in ("observation", "result"):
        return bool(between) and call.place != "line"
    more_of_the_same = following.kind == call.kind != "action" and not between
    return not more_of_the_same and (call.place != "line" or following.kind in CALL_KINDS)
