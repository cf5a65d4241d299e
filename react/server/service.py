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
from react.events import Asked, Event, Observed, Planned
from react.parser import Retry, parse
from react.server.agent import Attempt, agent_for, current_attempt
from react.server.request import ChatRequest, Function
from react.server.response import Completion, Failure, invalid
from react.server.retries import KEY_SECONDS, Overtaken, Record, Sender
from react.server.steps import HiddenSteps, as_messages, call_id, outcomes
from react.stores import InProcessStore

KEPT_AGENTS = 64  # each with its prompt and grammar


class Service:
    def __init__(self, agent: Agent, context: Mapping[str, Any] | None, several_keys: bool) -> None:
        self._base, self._context, self._several_keys = agent, dict(context or {}), several_keys
        self._store = InProcessStore(KEY_SECONDS) if agent.store is None else agent.assembly.store
        self._has_writes = not all(tool.read_only for tool in agent.assembly.tools.values())
        self._hidden = HiddenSteps(self._store, self._has_writes)
        self._writers: dict[str, Record] = {}
        self._unknown = agent.assembly.templates.render("interrupted", started=True)
        self._agent = functools.lru_cache(KEPT_AGENTS)(self._new_agent)
        self._agent("[[], false, null]")  # so that a mistake in it shows now, and is not blamed on a client

    async def complete(self, chat: ChatRequest, sender: Sender) -> Completion:
        if not self._has_writes:
            return await self._answer(_attempt(chat, None), sender.caller)
        with suppress(Overtaken):
            return await self._answer_once(chat, sender)
        return await self._answer_once(chat, replace(sender, retrying=True))

    async def turn_away(self, chat: ChatRequest, sender: Sender) -> None:
        """This request will come back as a retry, which must not get the answer to an earlier one like it."""
        if self._has_writes:
            await Record(self._store, self._writers, sender, chat.digest).load()

    async def _answer_once(self, chat: ChatRequest, sender: Sender) -> Completion:
        attempt = _attempt(chat, record := Record(self._store, self._writers, sender, chat.digest))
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
            response = await self._answer(attempt, sender.caller)
            return response
        finally:
            await record.close(attempt.steps, response)

    async def _answer(self, attempt: Attempt, caller: str) -> Completion:
        chat, record = attempt.chat, attempt.record
        earlier = outcomes(record.events if record else (), self._unknown)
        result = await self._run(attempt, caller, earlier)
        steps, wrote = earlier + outcomes(attempt.steps, self._unknown), bool(record and record.events)
        if calls := attempt.handed_over:
            thought = next(event.thought for event in reversed(result.events) if isinstance(event, Planned))
            first = await self._hidden.keep_for_call(caller, steps, wrote, thought)
            calls = [replace(call, id=call_id() if index else first) for index, call in enumerate(calls)]
            return Completion(None, "tool_calls", result.usage, calls)
        if attempt.cut:
            read = parse(attempt.cut.text, {}, truncated=True)
            answer = read.text.strip() if isinstance(read, Retry) and read.fault == "cut_off_answer" else ""
        elif not (answer := result.answer):
            message = f"The agent stopped without an answer: {STOPS[result.stop]}."
            raise Failure(504 if result.stop == "timeout" else 422, result.stop, message)
        answer = _up_to(chat.stop, answer)
        if wrote and chat.session is None:
            await self._hidden.keep_for_answer(caller, steps, chat, answer)
        return Completion(answer, "stop" if result.stop in ("answer", "approval") else "length", result.usage)

    async def _run(self, attempt: Attempt, caller: str, earlier: Sequence[Observed]) -> Result:
        """`earlier` are the steps of attempts that ended without a response."""
        current_attempt.set(attempt)
        chat, session = attempt.chat, self._session(attempt.chat, caller)
        functions, schema = [vars(function) for function in chat.chosen_tools()[0]], chat.answer_schema
        agent, instructions = self._agent(json.dumps([functions, attempt.must_call, schema]))
        context = self._context | ({"api_key_id": caller} if self._several_keys else {})
        if session and earlier:
            result = await agent.aresume(session, context=context)
        else:
            messages = await self._hidden.restore(caller, chat) + as_messages(earlier)
            attempt.restored = {
                m["tool_call_id"]: m["step"] for m in messages if isinstance(m.get("step"), Observed)
            }
            messages += [{"role": "system", "content": instructions}] if instructions else []
            result = await agent.arun(messages, session=session, context=context)
        # Nobody can approve a call here. A lever's question is the answer, where any text will do.
        may_ask = schema is None and not attempt.must_call
        while result.stop == "approval" and not (attempt.handed_over or (result.answer and may_ask)):
            result = await agent.aresume(result, approve=False)
        return result

    async def _is_newest_turn(self, session: str, recorded: Sequence[Event]) -> bool:
        _, events = await asyncio.to_thread(self._store.read, session)
        times = {event.at for event in recorded}
        return any(
            event.at in times for event in takewhile(lambda e: not isinstance(e, Asked), reversed(events))
        )

    def _new_agent(self, wanted: str) -> tuple[Agent, str]:
        functions, must_call, schema = json.loads(wanted)
        return agent_for(self._base, [Function(**function) for function in functions], must_call, schema)

    def _session(self, chat: ChatRequest, caller: str) -> str | None:
        """Each key has names of its own, apart from those of other programs that use the store."""
        if chat.session is None:
            return None
        if self._base.store is None:
            raise invalid("session", "This server keeps no sessions. Start it with --store.")
        if chat.tools:
            raise invalid("session", "A request with tools carries its own history. Leave out session.")
        return f"served/{caller}/{chat.session}"


def _attempt(chat: ChatRequest, record: Record | None) -> Attempt:
    functions, must_call = chat.chosen_tools()
    return Attempt(chat, frozenset(function.name for function in functions), must_call, record)


def _up_to(stops: str | list[str], answer: str) -> str:
    places = [answer.find(stop) for stop in ([stops] if isinstance(stops, str) else stops) if stop]
    return answer[: min((place for place in places if place >= 0), default=None)]
