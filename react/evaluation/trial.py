"""Put one task to an agent and score what comes back."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from react.agent import Agent
from react.errors import ContextOverflow, ModelError, UsageError
from react.evaluation.bfcl import calls_match
from react.evaluation.scoring import find_fault
from react.evaluation.suite import Task
from react.events import Call, Event, Finished, Observed, Planned, Rejected, Replied, Usage
from react.jobs import Job
from react.middleware import CachedReply, cache_replies
from react.needs import CallModel, RunAgent


class Tokens(BaseModel):
    fresh: int = 0
    cached: int = 0
    output: int = 0

    @classmethod
    def of(cls, usage: Usage) -> "Tokens":
        cached = usage.cached_tokens
        return cls(fresh=usage.prompt_tokens - cached, cached=cached, output=usage.completion_tokens)


class Row(BaseModel):
    """A line of `results.jsonl`."""

    id: str
    kind: str
    question: str
    expected: Any
    answer: str
    solved: bool
    fault: str
    """Why it is not solved."""
    stop: str
    """As in a result, or "overflow" for a prompt that is too long, or "error" if the model failed."""
    steps: int
    retries: int
    tokens: Tokens
    seconds: float
    trace: str = ""
    """The trace file, from the folder of results."""
    key: str = ""
    """A digest of the task, its tools and the engine."""


def evaluate(
    agent: Agent, task: Task, context: Mapping[str, Any] | None = None, cache: str | Path | None = None
) -> tuple[Row, Sequence[Event]]:
    """Run a fresh copy of `agent` with the task's tools added, so that no task depends on the one before.

    `cache` is as for `cache_replies`. A reused reply counts in the row as it did when it was made.
    """
    if cache and (agent.max_seconds or agent.max_total_tokens or agent.max_cost):
        raise UsageError(
            "Reused replies would escape a cap on time, tokens or cost. Drop the cap or the cache."
        )
    reused: list[CachedReply] = []
    caching = [cache_replies(cache, on_hit=reused.append)] if cache else []
    stopping = [] if task.calls is None else [_StopAfter(len(task.calls))]
    parts = agent.assembly
    agent = replace(
        agent,
        model=parts.model,
        summary_model=parts.summary_model,
        tools=[*task.load_tools(), *parts.tools.values()],
        store=None,
        middleware=[*stopping, *agent.middleware, *caching],
    )
    began = time.perf_counter()
    events: Sequence[Event]
    try:
        result = agent.run(task.question, context=context)
    except ModelError as error:
        events, answer, fault = error.events, "", str(error)
        stop = "overflow" if isinstance(error, ContextOverflow) else "error"
    else:
        events, answer, stop = result.events, result.answer, result.stop
        fault = fault_in(task, answer, events)
    seconds = time.perf_counter() - began + sum(hit.seconds for hit in reused)
    replies = [event for event in events if isinstance(event, Replied)]
    last = events[-1] if events else None
    spent = [last.usage] if isinstance(last, Finished) else [reply.usage for reply in replies]
    spent += [hit.reply.usage for hit in reused if hit.reply.usage]
    row = Row(
        id=task.id,
        kind=task.kind,
        question=task.question,
        expected=task.expected if task.calls is None else list(task.calls),
        answer=answer,
        solved=not fault,
        fault=fault,
        stop=stop,
        steps=sum(reply.purpose != "summary" for reply in replies),
        retries=sum(isinstance(event, Rejected) for event in events),
        tokens=Tokens.of(sum(spent, Usage())),
        seconds=round(seconds, 3),
    )
    return row, events


def fault_in(task: Task, answer: str, events: Sequence[Event] = ()) -> str:
    """Why this does not solve the task, or "" if it does."""
    if task.calls == () and not _calls(events):
        return "" if answer else "empty"  # replies that were all unreadable did not choose to make no call
    if task.calls is not None:
        return "" if calls_match(_calls(events), task.calls) else "wrong calls"
    return find_fault(
        answer,
        task.expected,
        task.question,
        may_mention=task.may_mention,
        tolerance=task.tolerance,
        observations=[event.text for event in events if isinstance(event, Observed)],
    )


def _calls(events: Iterable[Event]) -> list[Call]:
    return [call for event in events if isinstance(event, Planned) for call in event.calls]


class _Enough(Exception):
    pass


@dataclass
class _StopAfter:
    """Middleware that ends a run once its calls can be scored, since the answer would not be read."""

    calls: int

    def __call__(self, need: Any) -> Job[Any]:
        if isinstance(need, CallModel) and len(_calls(need.run.events)) >= max(self.calls, 1):
            raise _Enough
        if not isinstance(need, RunAgent):
            return (yield need)
        try:
            return (yield need)
        except _Enough:
            return Finished("", "answer")
