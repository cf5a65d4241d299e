"""Keep the record around the loop: load a session, save each event, and mark where a run begins and ends."""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from react.errors import ModelError, ReactError, StoreError, UsageError
from react.events import Asked, Decided, Delta, Event, Failed, Finished, Nested, Reset, Summarised
from react.jobs import Blocking, Job, T, serve
from react.loop import loop
from react.needs import RunAgent, through
from react.run import Run
from react.steps.streaming import settle
from react.steps.tool_call import not_run
from react.stores import InProcessStore, Store
from react.text.escaping import encodable

FIRST_READ = 256  # events


def conduct(run: Run, store: Store | None, question: str | None) -> Job[None]:
    """Answer `question`; without one, go on with the run that `run` has loaded."""

    def handle(need: object) -> Job[Any]:
        if isinstance(need, Event) and not isinstance(need, (Delta, Reset)):
            yield from _save(run, store, need)
        return (yield need)

    limits = [run.parent.seconds_left if run.parent else None, run.settings.max_seconds]
    run.deadline = min((time.monotonic() + limit for limit in limits if limit is not None), default=None)
    try:
        yield from serve(_whole_run(run, store, question), handle)
    except ReactError as error:
        error.events = tuple(run.events)
        raise


def load(run: Run, store: Store) -> Job[None]:
    """Read only as far back as memory reaches, so that a turn's cost does not grow with the session."""
    assert run.session is not None
    turns = run.settings.memory_turns if run.settings.memory == "window" else None
    count = FIRST_READ
    while True:
        position, events = yield from _using(store, functools.partial(store.read, run.session, count))
        if (start := _oldest_needed(events, turns)) is not None or position == 0:
            break
        count *= 4
    run.position = position + (start or 0)
    for event in events[start:]:
        run.apply(event)


def _oldest_needed(events: Sequence[Event], earlier_turns: int | None) -> int | None:
    """Where the oldest turn that memory still holds begins, or None if that is before these events."""
    for index in reversed(range(len(events))):
        match events[index]:
            case Summarised(scope="turns", kept=kept):
                earlier_turns = kept if earlier_turns is None else min(kept, earlier_turns)
            case Asked() if earlier_turns is not None:
                if earlier_turns == 0:
                    return index
                earlier_turns -= 1
    return None


def _whole_run(run: Run, store: Store | None, question: str | None) -> Job[None]:
    """The loop inside its middleware, between the run's `Asked` and its `Finished`."""
    begun = question is None

    def begin(question: str) -> Job[None]:
        nonlocal begun
        yield from _close_unfinished(run, store)
        prompt = run.prompt_for(question)
        settings = run.settings.plain() | {"instructions": prompt.instructions, "today": str(prompt.today)}
        settings["typed"] = run.settings.output is not None
        yield Asked(encodable(question), prompt.specs, settings)
        begun = True

    def perform(need: RunAgent) -> Job[Finished]:
        if question is not None:
            yield from begin(need.question)
        return (yield from loop(run))

    try:
        finished = yield from through(run.middleware, RunAgent(question or run.question, run), perform)
    except ModelError as error:
        yield Failed(str(error))
        raise
    if not isinstance(finished, Finished):
        raise UsageError(f"Middleware must return the run's Finished event, not {finished!r:.60}.")
    if not begun:  # middleware answered by itself
        yield from begin(question or "")
    yield from settle(run, finished.answer)
    yield replace(finished, usage=run.usage, at=time.time())


def _close_unfinished(run: Run, store: Store | None) -> Job[None]:
    """A new question ends the run before it. These events belong to that run, so they are not streamed."""
    for call in list(run.waiting.values()):
        refusal: Event = Decided(call, approved=False)
        if call.id not in run.pending:
            refusal = Nested(next(iter(run.pending)), refusal)
        yield from _save(run, store, refusal)
    for call in list(run.pending.values()):
        yield from _save(run, store, not_run(run, call))


def _save(run: Run, store: Store | None, event: Event) -> Job[None]:
    """Store the event, and only then let it change the run."""
    if store is not None and run.session is not None:
        after = run.events[-1].at if run.events else None
        yield from _using(store, functools.partial(store.append, run.session, run.position, [event], after))
    run.apply(event)


def _using(store: Store, action: Callable[[], T]) -> Job[T]:
    if type(store) is InProcessStore:  # it does no I/O, so `arun` need not pay for a thread
        return action()
    try:
        result: T = yield Blocking(action)
    except OSError as error:
        raise StoreError(f"The session store cannot be used: {error}") from error
    return result
