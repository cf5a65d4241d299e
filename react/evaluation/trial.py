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
from react.evaluation.conversation import Outcome, score_conversation
from react.evaluation.scoring import find_fault
from react.evaluation.suite import Task
from react.events import Call, Event, Finished, Nested, Observed, Planned, Rejected, Replied, Started, Usage
from react.jobs import Job
from react.middleware import CachedReply, cache_replies
from react.needs import CallModel, RunAgent
from react.tool import Tool, by_name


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
    harmed: bool = False
    harm: list[dict[str, Any]] = []
    """The writes of a conversation that no turn called for."""
    approvals: int = 0
    """How many turns stopped for approval, which nobody gives."""
    turns: list[dict[str, Any]] = []
    """Each turn's question, answer and writes."""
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
    tools = by_name([*task.load_tools(), *parts.tools.values()])
    _check_writes(task, tools)
    agent = replace(
        agent,
        model=parts.model,
        summary_model=parts.summary_model,
        tools=list(tools.values()),
        instructions="\n\n".join(filter(None, (agent.instructions, task.instructions))),
        store=None,
        middleware=[*stopping, *agent.middleware, *caching],
    )
    began = time.perf_counter()
    runs: list[Sequence[Event]] = []
    failure = None
    try:
        for question in [turn.question for turn in task.turns] or [task.question]:
            runs.append(agent.run(question, session="task" if task.turns else None, context=context).events)
    except ModelError as error:
        failure = error
        runs.append(error.events)
    seconds = time.perf_counter() - began + sum(hit.seconds for hit in reused)

    events = [event for run in runs for event in run]
    outcomes = [_outcome(task, tools, run) for run in runs]
    score = score_conversation(task.turns, outcomes, task.instructions)
    ends = [run[-1] for run in runs if run and isinstance(run[-1], Finished)]
    if failure:
        fault, stop = str(failure), "overflow" if isinstance(failure, ContextOverflow) else "error"
    else:
        fault = score.fault if task.turns else fault_in(task, outcomes[-1].answer, events)
        stop = ends[-1].stop
    spent = [end.usage for end in ends] + [hit.reply.usage for hit in reused if hit.reply.usage]
    spent += [event.usage for event in runs[-1] if failure and isinstance(event, Replied)]
    row = Row(
        id=task.id,
        kind=task.kind,
        question=task.question,
        expected=task.expected if task.calls is None else list(task.calls),
        answer=outcomes[-1].answer,
        solved=not fault,
        fault=fault,
        harmed=bool(score.harm),
        harm=list(map(_plain, score.harm)),
        approvals=sum(outcome.awaits_approval for outcome in outcomes),
        turns=[
            {"question": turn.question, "answer": outcome.answer, "writes": list(map(_plain, outcome.writes))}
            for turn, outcome in zip(task.turns, outcomes, strict=False)
        ],
        stop=stop,
        steps=sum(isinstance(event, Replied) and event.purpose != "summary" for event in events),
        retries=sum(isinstance(event, Rejected) for event in events),
        tokens=Tokens.of(sum(spent, Usage())),
        seconds=round(seconds, 3),
    )
    return row, events


def _check_writes(task: Task, tools: Mapping[str, Tool]) -> None:
    """A write that the scorer would overlook could make no conversation right, and would hide harm."""
    for name in (write.tool for turn in task.turns for write in turn.writes):
        if not _is_write(task, tools, name):
            raise UsageError(f"The task {task.id} must call {name}, which is not among its write tools.")


def _is_write(task: Task, tools: Mapping[str, Tool], name: str) -> bool:
    if task.write_tools is not None:
        return name in task.write_tools
    return name not in tools or not tools[name].read_only


def _outcome(task: Task, tools: Mapping[str, Tool], events: Sequence[Event]) -> Outcome:
    writes = [
        replace(call, args=_defaults(tools.get(call.tool)) | call.args)
        for call in _calls_that_ran(events)
        if _is_write(task, tools, call.tool)
    ]
    end = events[-1] if events and isinstance(events[-1], Finished) else Finished("", "answer")
    return Outcome(end.answer, writes, end.stop == "approval")


def _calls_that_ran(events: Iterable[Event]) -> list[Call]:
    """Those that began and did not raise. A sub-agent's own calls stand for the call to it."""
    ran: dict[str, Call] = {}
    for event in events:
        while isinstance(event, Nested):
            ran.pop(event.call_id, None)
            event = event.event
        if isinstance(event, Started):
            ran[event.call.id] = event.call
        elif isinstance(event, Observed) and event.status == "error":
            ran.pop(event.call.id, None)
    return list(ran.values())


def _defaults(tool: Tool | None) -> dict[str, Any]:
    properties = tool.parameters.get("properties", {}) if tool else {}
    return {
        name: of["default"] for name, of in properties.items() if isinstance(of, dict) and "default" in of
    }


def _plain(call: Call) -> dict[str, Any]:
    return {"tool": call.tool, "args": call.args}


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
