"""One run: what it works with, and what its events so far add up to."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from react.events import (
    ApprovalNeeded,
    Asked,
    Call,
    Decided,
    Event,
    Message,
    Nested,
    Noted,
    Observed,
    Planned,
    Rejected,
    Replied,
    Started,
    Usage,
)
from react.jobs import Job
from react.levers.repeats import Repeats
from react.models.base import Model, Prefill
from react.prompting.prompt import Prompt
from react.prompting.templates import Templates
from react.prompting.transcript import Transcript
from react.settings import Settings
from react.text.tokens import corrected
from react.tool import Context

Middleware = Callable[[Any], Job[Any]]


@dataclass(eq=False, repr=False)
class Run:
    settings: Settings
    model: Model
    summary_model: Model
    templates: Templates
    prompt_for: Callable[[str], Prompt]
    """The prompt depends on the question, since that picks the tools to describe when there are many."""
    transcript: Transcript
    middleware: Sequence[Middleware] = ()
    habits: dict[str, bool] = field(default_factory=dict)
    """By model name, whether its stream may be closed at a made-up observation. It outlives the run."""
    session: str | None = None
    context: Context = field(default_factory=Context)
    streaming: bool = False
    parent: "Run | None" = None
    """The run whose tool this one is."""
    id_prefix: str = ""
    decisions: Mapping[str, Decided] = field(default_factory=dict)
    """What a person has said of waiting calls, by call id."""
    deadline: float | None = None
    """On the `time.monotonic` clock."""
    revealed_window: int | None = None
    """The context size that an overflow error revealed."""
    streamed: list[str] = field(default_factory=list)
    """The answer deltas that have gone out since the last reset."""
    last_offer: Prompt | None = None
    """The prompt of the newest step, as middleware left it."""
    resuming: threading.Lock = field(default_factory=threading.Lock)
    """Held while it is resumed, since without a store nothing else would stop a second resume."""

    # All below follows from the events, through `apply`.
    position: int = 0
    """The number of events in the session."""
    scale: float = 1.0
    """The server's token counts over our estimates."""

    def __post_init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        """Each question starts these afresh. Only the transcript keeps the turns before it."""
        self.events: list[Event] = []
        self.usage = Usage()
        self.steps = 0
        self.rejections = 0
        """Replies rejected in a row."""
        self.pending: dict[str, Call] = {}
        """By id, the calls that were planned and have no observation yet."""
        self.started: set[str] = set()
        self.waiting: dict[str, Call] = {}
        """Calls that wait for approval, those of sub-agents too."""
        self.decided: dict[str, Decided] = {}
        self.edited: set[str] = set()
        """The ids of calls whose arguments a person changed."""
        self.tried: dict[str, bool] = {}
        """For each tool that was called, whether any call succeeded."""
        self.last_sent: list[Message] = []
        """The messages of the newest model call."""
        self.repeats = Repeats()
        self.prefill = Prefill()
        self._prompt: Prompt | None = None

    @property
    def question(self) -> str:
        return self.transcript.question or ""

    @property
    def prompt(self) -> Prompt:
        self._prompt = self._prompt or self.prompt_for(self.question)
        return self._prompt

    @property
    def offered(self) -> Prompt:
        """The prompt that the model last saw, whose tools middleware may have narrowed."""
        return self.last_offer or self.prompt

    @property
    def window(self) -> int | None:
        return self.revealed_window or self.model.window

    @property
    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()

    @property
    def out_of_steps(self) -> bool:
        return self.steps >= self.settings.max_steps or bool(self.parent and self.parent.out_of_steps)

    def apply(self, event: Event) -> None:
        if isinstance(event, Asked):
            self._begin()
        self.position += 1
        self.events.append(event)
        self.transcript.apply(event)
        self.repeats.apply(event)
        self._count(event)
        match event:
            case Replied():
                self._learn(event)
            case Planned(calls=calls):
                self.pending, self.rejections = {call.id: call for call in calls}, 0
            case Started(call):
                self.started.add(call.id)
            case Observed(call):
                self.pending.pop(call.id, None)
                self.tried[call.tool] = self.tried.get(call.tool) or event.status == "ok"
            case Rejected():
                self.rejections += 1
            case Noted("reminder", text) if text not in self.prefill.reminders:
                self.prefill = Prefill((*self.prefill.reminders, text))
            case Decided(call):
                if call != self.pending.get(call.id):
                    self.edited.add(call.id)
                self.decided[call.id], self.pending[call.id] = event, call

    def _count(self, event: Event) -> None:
        """Keep the totals that take in sub-agents."""
        match event:
            case Replied():
                self.usage += event.usage
                self.steps += event.purpose in ("step", "continue")
            case Nested():
                self._count(event.event)
            case ApprovalNeeded(call):
                self.waiting[call.id] = call
            case Decided(call):
                self.waiting.pop(call.id, None)

    def _learn(self, event: Replied) -> None:
        self.last_sent[event.kept :] = event.sent
        if event.estimate and event.purpose != "summary":
            self.scale = corrected(self.scale, event.estimate, event.usage.prompt_tokens)
