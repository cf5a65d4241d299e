"""Answer a chat request with a run of the agent. There is no HTTP here."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from react.agent import Agent
from react.console import STOPS
from react.events import Call, Event, Replied
from react.result import Result
from react.server.asides import Asides, Messages, call_id
from react.server.failures import Failure, invalid
from react.server.offer import Offer
from react.server.reply import Completion
from react.server.request import ChatRequest, Function
from react.server.terms import Terms, current_terms, keep_terms

KEPT_OFFERS = 64


class Service:
    def __init__(self, agent: Agent, context: Mapping[str, Any] | None) -> None:
        self._agent, self._context = agent, context
        self._asides = Asides(agent.assembly.store)
        self._offer = functools.lru_cache(KEPT_OFFERS)(self._new_offer)
        self._offer("[]", False)  # so that a mistake in the agent shows now, and is not blamed on a client

    async def complete(self, chat: ChatRequest, caller: str) -> Completion:
        functions, must_call = chat.chosen_tools()
        offer = self._offer(json.dumps([vars(function) for function in functions]), must_call)
        current_terms.set(terms := Terms(chat, offer))
        messages: Messages = await self._asides.restore(caller, chat.messages)
        if terms.instructions:
            messages = [*messages, {"role": "system", "content": terms.instructions}]
        result = await offer.agent.arun(messages, session=self._session(chat, caller), context=self._context)

        if result.pending:
            calls = _to_hand_over(result, offer)[: None if chat.parallel_tool_calls else 1]
            first = await self._asides.keep(caller, _since_first_reply(result.events))
            ids = [first, *(call_id() for _ in calls[1:])]
            calls = [replace(call, id=handed) for call, handed in zip(calls, ids, strict=True)]
            return Completion(None, "tool_calls", result.usage, calls)
        if not (result.answer or terms.cut_short):
            message = f"The agent stopped without an answer: {STOPS[result.stop]}."
            raise Failure(504 if result.stop == "timeout" else 422, result.stop, message)
        finish = "stop" if result.stop == "answer" else "length"
        return Completion(_up_to(chat.stop, result.answer), finish, result.usage)

    def _new_offer(self, functions: str, must_call: bool) -> Offer:
        return Offer(self._agent, [Function(**f) for f in json.loads(functions)], must_call, keep_terms)

    def _session(self, chat: ChatRequest, caller: str) -> str | None:
        """Each key has names of its own, apart from those of other programs that use the store."""
        if chat.session is None:
            return None
        if self._agent.store is None:
            raise invalid("session", "This server keeps no sessions. Start it with --store.")
        if chat.tools:
            raise invalid("session", "A request with tools carries its own history. Leave out session.")
        return f"served/{caller}/{chat.session}"


def _to_hand_over(result: Result, offer: Offer) -> list[Call]:
    """The client's calls up to the next of the server's own, so that no call overtakes another."""
    assert result.run is not None
    return list(takewhile(lambda call: call.tool in offer.client_tools, result.run.pending.values()))


def _since_first_reply(events: Sequence[Event]) -> Sequence[Event]:
    """What comes before is the history that the client sent."""
    return events[next(index for index, event in enumerate(events) if isinstance(event, Replied)) :]


def _up_to(stops: str | list[str], answer: str) -> str:
    places = [answer.find(stop) for stop in ([stops] if isinstance(stops, str) else stops) if stop]
    return answer[: min((place for place in places if place >= 0), default=None)]
