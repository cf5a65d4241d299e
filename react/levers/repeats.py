"""Notice a model that goes round in circles: the same call with the same result, in any pattern."""

import json

from react.events import Event, Noted, Observed, Planned, Rejected
from react.jobs import Job
from react.prompting.templates import Templates
from react.text.patterns import lazy_pattern

STUCK_AFTER = 3  # steps in a row that brought nothing new

# Asking again is right while a result says that the work is still going on.
_IN_PROGRESS = lazy_pattern(
    r"(?i)\b(?:pending|running|queued|processing|waiting|in[ _-]progress|starting|building|busy|working"
    r"|not (?:yet|ready|done|finished|complete)|(?:try|check|ask|poll) (?:again|back)|retry)"
    r"|\"(?:done|ready|finished|completed?)\": false|处理中|进行中|运行中|排队|等待|未完成|稍后"
)


class Repeats:
    def __init__(self) -> None:
        self._seen: set[tuple[str, ...]] = set()
        self._idle = 0
        """Steps in a row that brought nothing new."""
        self._repeated: Observed | None = None

    @property
    def stuck(self) -> bool:
        return self._idle >= STUCK_AFTER

    def apply(self, event: Event) -> None:
        match event:
            case Observed(call, text):
                polling = event.status == "ok" and len(text) < 400
                if self._is_new(call.tool, json.dumps(call.args, sort_keys=True), text) or (
                    polling and _IN_PROGRESS.search(text)
                ):
                    self._idle = 0
                self._repeated = event if self._idle else None
            case Planned():
                self._idle += 1  # until one of its observations is new
            case Rejected(reply):
                self._idle = self._idle if self._is_new(reply) else self._idle + 1
            case Noted(kind="repeat"):
                self._repeated = None

    def steer(self, templates: Templates) -> Job[None]:
        """Tell the model if its last call was a repeat."""
        if self._repeated:
            yield Noted("repeat", templates.render("repeat", tool=self._repeated.call.tool, times=self._idle))

    def _is_new(self, *key: str) -> bool:
        new = key not in self._seen
        self._seen.add(key)
        return new
