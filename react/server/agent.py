"""The agent that serves a request: the server's own, with the client's tools, format and sampling.

A client's tool is called like any other, so that the levers guard it. But the call only gets an empty result,
and the run stops before the model would see that. The call is then handed over.
"""

import functools
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import dropwhile, takewhile
from typing import Any

from react.agent import Agent
from react.events import Call, Completed, Event, Nested, Observed, Replied, Started
from react.jobs import Blocking, Job
from react.levers import Lever
from react.needs import CallModel, CallTool, RunAgent
from react.prompting.grammar import grammar_for
from react.run import Run
from react.schema.signature import descriptions, type_of
from react.server.levers import JsonAnswer, KnownClaims, MustCall
from react.server.request import ChatRequest, Function, checking
from react.server.retries import Record
from react.steps.approval import Suspended
from react.steps.model_call import OverBudget
from react.tool import Tool

_grammar_for = functools.lru_cache(maxsize=32)(grammar_for)


def agent_for(
    base: Agent, functions: Sequence[Function], must_call: bool, schema: dict[str, Any] | None
) -> tuple[Agent, str]:
    """The agent, and the instructions that follow the client's own."""
    parts = base.assembly
    tools = {f.name: Tool(f.name, f.description or "", f.parameters or {"type": "object"}) for f in functions}
    levers: list[Lever] = []
    instructions = ""
    if must_call:
        levers, instructions = (
            [MustCall()],
            parts.templates.render("server/must_call", tools=tools, attempt=0),
        )
    elif schema is not None:
        with checking("response_format", [schema]):
            values = {"output": type_of(schema, schema), "fields": list(descriptions(schema, schema))}
        levers, instructions = [JsonAnswer(schema)], parts.templates.render("server/format", **values)
    elif base.check_claims and base.output is None:
        levers = [KnownClaims(tools.keys())]
    with checking("tools", [tool.parameters for tool in tools.values()]):
        agent = replace(
            base,
            model=parts.model,
            summary_model=parts.summary_model,
            store=parts.store,
            tools=list((({} if must_call else parts.tools) | tools).values()),
            levers=[*base.levers, *levers],
            middleware=[lambda need: current_attempt.get().meet(need), *base.middleware],
            check_claims=False,
            # A call that the client demands is asked for, and is often only a form for an answer.
            check_intent=base.check_intent and not must_call,
            check_sources=base.check_sources and not must_call,
            last_step=base.last_step and not must_call,
        )
        run = agent.assembly.new_run()
        _ = run.prompt.messages, run.prompt.grammar("step", run.transcript)
    return agent, instructions


@dataclass
class Attempt:
    """One run for one request. `meet` is its middleware."""

    chat: ChatRequest
    client_tools: frozenset[str]
    must_call: bool
    record: Record | None
    restored: Mapping[str, Observed] = field(default_factory=dict)
    """By id, the server's own steps that were put back among the messages."""
    cut: Replied | None = None
    """The reply that reached the client's `max_tokens`."""
    _run: Run | None = None
    _deadline: float | None = None

    @property
    def handed_over(self) -> list[Call]:
        """The client's calls up to the next of the server's own, so that no call overtakes another."""
        started = (event.call for event in self._events if isinstance(event, Started))
        since = dropwhile(lambda call: call.tool not in self.client_tools, started)
        calls = list(takewhile(lambda call: call.tool in self.client_tools, since))
        return calls if self.chat.parallel_tool_calls else calls[:1]

    @property
    def steps(self) -> list[Event]:
        """What the server's own tools did, with the writes of its sub-agents."""
        steps: list[Event] = []
        kept = set()
        for event in self._events:
            if isinstance(event, Started) and event.call.tool in self.client_tools:
                break
            inner = event
            while isinstance(inner, Nested):
                inner = inner.event
            if isinstance(inner, Started) and (inner is event or inner.process):
                kept.add(inner.call.id)
            if isinstance(inner, Started | Observed | Completed) and inner.call.id in kept:
                steps.append(inner)
        return steps

    @property
    def _events(self) -> list[Event]:
        """What comes before the model's first reply is the history that the run was given."""
        return list(dropwhile(lambda e: not isinstance(e, Replied), self._run.events if self._run else ()))

    def meet(self, need: Any) -> Job[Any]:
        if isinstance(need, RunAgent):
            self._begin(need.run)
        elif self.client_tools and self.handed_over:
            if isinstance(need, CallTool):
                return ""
            if need.purpose != "check":  # levers may still ask about the other calls of this reply
                raise Suspended
        if self.record and (self.record.events or (isinstance(need, CallTool) and not need.tool.read_only)):
            self.record.hold()  # from the first write on, it is up to date before anything more is done
            yield Blocking(functools.partial(self.record.save, self.steps))
        return (yield self._adjusted(need) if isinstance(need, CallModel) and need.prompt else need)

    def _begin(self, run: Run) -> None:
        if self._run is None:
            self._run, self._deadline = run, run.deadline
            for name in run.outcomes.keys() & self.restored.keys():  # a message has no status
                run.outcomes[name] = self.restored[name]
        run.deadline = self._deadline  # going on after a refusal gains no time

    def _adjusted(self, need: CallModel) -> CallModel:
        run, request = need.run, replace(need.request, sampling=self.chat.sampling)
        if (limit := self.chat.reply_limit) is not None:
            last = next((event for event in reversed(run.events) if isinstance(event, Replied)), None)
            if last and last.truncated and last.purpose != "summary":  # the engine would ask for more
                self.cut = last
                raise OverBudget
            request = replace(request, max_tokens=min(limit, request.max_tokens or limit))
        if self.must_call and request.grammar:
            tools = tuple(
                tool for name, tool in run.tools.items() if name in (run.transcript.allowed or run.tools)
            )
            request = replace(request, grammar=_grammar_for(tools, run.settings.thought, may_answer=False))
        return replace(need, request=request)


current_attempt: ContextVar[Attempt] = ContextVar("attempt")
"""Each request is a task of its own, so one agent can serve many."""
