"""Answer a chat request with a run of the agent. There is no HTTP here."""

import asyncio
import functools
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from react.agent import Agent, Result
from react.console import STOPS
from react.events import Asked, Call, Event, Observed, Planned, Started
from react.server.offer import Offer
from react.server.request import ChatRequest, Function
from react.server.response import Completion, Failure, invalid
from react.server.retries import (
    KEY_SECONDS,
    Overtaken,
    Record,
    Sender,
    current_record,
    own_steps,
    record_writes,
)
from react.server.steps import HiddenSteps, as_messages, call_id
from react.server.terms import Terms, current_terms, keep_terms
from react.stores import InProcessStore

KEPT_OFFERS = 64


class Service:
    def __init__(self, agent: Agent, context: Mapping[str, Any] | None, several_keys: bool) -> None:
        parts = agent.assembly
        self._context, self._several_keys = dict(context or {}), several_keys
        self._keeps_sessions = agent.store is not None
        self._store = parts.store if self._keeps_sessions else InProcessStore(KEY_SECONDS)
        self._agent = replace(
            agent,
            model=parts.model,
            summary_model=parts.summary_model,
            store=parts.store,
            middleware=[record_writes, *agent.middleware],
        )
        self._has_writes = not all(tool.read_only for tool in parts.tools.values())
        self._hidden = HiddenSteps(self._store, self._has_writes)
        self._writers: dict[str, Record] = {}
        self._offer = functools.lru_cache(KEPT_OFFERS)(self._new_offer)
        self._offer("[]", False)  # so that a mistake in the agent shows now, and is not blamed on a client

    async def complete(self, chat: ChatRequest, sender: Sender) -> Completion:
        if not self._has_writes:
            return await self._run(chat, sender.caller, ())
        with suppress(Overtaken):
            return await self._attempt(chat, sender)
        return await self._attempt(chat, replace(sender, retrying=True))

    async def turn_away(self, chat: ChatRequest, sender: Sender) -> None:
        """This request will come back as a retry, which must not get the answer to an earlier one like it."""
        if self._has_writes:
            await Record(self._store, self._writers, sender, chat.digest).load()

    async def _attempt(self, chat: ChatRequest, sender: Sender) -> Completion:
        current_record.set(record := Record(self._store, self._writers, sender, chat.digest))
        session, response = self._session(chat, sender.caller), None
        await record.wait()
        try:
            if session:  # two runs in one session would end each other
                record.hold()
            await record.load()
            if sent := record.response:
                return sent
            if session and record.events and not await self._is_newest_turn(session, record.events):
                if record.retrying:
                    raise Failure(
                        409, "session_busy", "This request has run in part, and its session has moved on."
                    )
                await record.clear()
            response = await self._run(chat, sender.caller, record.events)
            return response
        finally:
            await record.close(response)

    async def _run(self, chat: ChatRequest, caller: str, earlier: Sequence[Event]) -> Completion:
        """`earlier` is the record of attempts that ended without a response."""
        functions, must_call = chat.chosen_tools()
        offer = self._offer(json.dumps([vars(function) for function in functions]), must_call)
        current_terms.set(terms := Terms(chat, offer))
        context = self._context | ({"api_key_id": caller} if self._several_keys else {})
        session, steps = self._session(chat, caller), self._outcomes(earlier)
        if session and earlier:
            result = await offer.agent.aresume(session, context=context)
        else:
            messages = await self._hidden.restore(caller, chat) + as_messages(steps)
            if terms.instructions:
                messages.append({"role": "system", "content": terms.instructions})
            result = await offer.agent.arun(messages, session=session, context=context)

        steps += self._outcomes(own_steps(result.events))
        wrote = bool((record := current_record.get()) and record.events)
        if result.pending:
            calls = _to_hand_over(result, offer)[: None if chat.parallel_tool_calls else 1]
            thought = next(event.thought for event in reversed(result.events) if isinstance(event, Planned))
            first = await self._hidden.keep_for_call(caller, steps, wrote, thought)
            calls = [replace(call, id=call_id() if index else first) for index, call in enumerate(calls)]
            return Completion(None, "tool_calls", result.usage, calls)
        if not (result.answer or terms.cut_short):
            message = f"The agent stopped without an answer: {STOPS[result.stop]}."
            raise Failure(504 if result.stop == "timeout" else 422, result.stop, message)
        answer = _up_to(chat.stop, result.answer)
        if wrote and not session:
            await self._hidden.keep_for_answer(caller, steps, chat, answer)
        return Completion(answer, "stop" if result.stop == "answer" else "length", result.usage)

    def _outcomes(self, events: Sequence[Event]) -> list[Observed]:
        """One for each call. Of one that was started and never observed, the outcome is unknown."""
        outcomes: list[Observed] = []
        unobserved: dict[str, int] = {}
        for event in events:
            if isinstance(event, Started):
                unobserved[event.call.id] = len(outcomes)
                text = self._agent.assembly.templates.render("interrupted", started=True)
                outcomes.append(Observed(event.call, text, "unknown"))
            elif isinstance(event, Observed):
                place = unobserved.pop(event.call.id, len(outcomes))
                outcomes[place : place + 1] = [event]
        return outcomes

    async def _is_newest_turn(self, session: str, recorded: Sequence[Event]) -> bool:
        _, events = await asyncio.to_thread(self._store.read, session)
        times = {event.at for event in recorded}
        return any(
            event.at in times for event in takewhile(lambda e: not isinstance(e, Asked), reversed(events))
        )

    def _new_offer(self, functions: str, must_call: bool) -> Offer:
        return Offer(self._agent, [Function(**f) for f in json.loads(functions)], must_call, keep_terms)

    def _session(self, chat: ChatRequest, caller: str) -> str | None:
        """Each key has names of its own, apart from those of other programs that use the store."""
        if chat.session is None:
            return None
        if not self._keeps_sessions:
            raise invalid("session", "This server keeps no sessions. Start it with --store.")
        if chat.tools:
            raise invalid("session", "A request with tools carries its own history. Leave out session.")
        return f"served/{caller}/{chat.session}"


def _to_hand_over(result: Result, offer: Offer) -> list[Call]:
    """The client's calls up to the next of the server's own, so that no call overtakes another."""
    assert result.run is not None
    return list(takewhile(lambda call: call.tool in offer.client_tools, result.run.pending.values()))


def _up_to(stops: str | list[str], answer: str) -> str:
    places = [answer.find(stop) for stop in ([stops] if isinstance(stops, str) else stops) if stop]
    return answer[: min((place for place in places if place >= 0), default=None)]
