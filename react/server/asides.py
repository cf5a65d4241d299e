"""The steps that the server took with its own tools before it handed a call to the client.

The client never sees them, so its next request lacks them, and the model would take them again. They are
kept under the id of that call, which only that client knows.
"""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Sequence
from typing import Any

import regex

from react.events import Event, Observed
from react.stores import InProcessStore, Store

KEPT_IN_MEMORY = 2000
_ID = regex.compile(r"call_s[\da-f]{24}")

Messages = list[dict[str, Any]]


def call_id(mark: str = "") -> str:
    return f"call_{mark}{secrets.token_hex(12)}"


class Asides:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._recent: deque[str] = deque()

    async def keep(self, caller: str, events: Sequence[Event]) -> str:
        """Save the observations among `events`. Returns the id for the call that is handed over."""
        if not (observed := [event for event in events if isinstance(event, Observed)]):
            return call_id()
        name = _name(caller, handed := call_id("s"))
        await asyncio.to_thread(self._store.append, name, 0, observed)
        if isinstance(self._store, InProcessStore):
            self._recent.append(name)
            if len(self._recent) > KEPT_IN_MEMORY:
                self._store.delete(self._recent.popleft())
        return handed

    async def restore(self, caller: str, messages: Messages) -> Messages:
        """The conversation with the server's steps back in their places."""
        if not any(map(_marked_ids, messages)):
            return messages
        return await asyncio.to_thread(self._restore, caller, messages)

    def _restore(self, caller: str, messages: Messages) -> Messages:
        whole: Messages = []
        seen = set()
        for message in messages:
            for handed in _marked_ids(message):
                if handed not in seen:
                    seen.add(handed)
                    _, events = self._store.read(_name(caller, handed))
                    whole += [m for event in events if isinstance(event, Observed) for m in _as_step(event)]
            whole.append(message)
        return whole


def _name(caller: str, handed: str) -> str:
    return f"served-steps/{caller}/{handed}"


def _marked_ids(message: dict[str, Any]) -> list[str]:
    calls = message.get("tool_calls")
    ids = [call.get("id") for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    return [found for found in ids if isinstance(found, str) and _ID.fullmatch(found)]


def _as_step(observed: Observed) -> Messages:
    function = {"name": observed.call.tool, "arguments": json.dumps(observed.call.args)}
    return [
        {"role": "assistant", "tool_calls": [{"id": "own", "function": function}]},
        {"role": "tool", "tool_call_id": "own", "content": observed.text},
    ]
