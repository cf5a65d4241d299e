"""What a run did before it handed a call to the client: its thought, and its steps with the server's tools.

The client never sees these, so its next request lacks them. They are kept under the id of that call, which
only that client knows. Steps go in the store, since a model that forgot one would take it again. A thought
stays in this process: with it the prompt only grows at its end, and without it no harm is done.
"""

import asyncio
import json
import secrets
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import regex

from react.events import Event, Observed, Planned
from react.stores import InProcessStore, Store

KEPT_IN_MEMORY = 2000  # calls
_HAS_STEPS = regex.compile(r"call_s[\da-f]{24}")

Messages = list[dict[str, Any]]


def call_id(mark: str = "") -> str:
    return f"call_{mark}{secrets.token_hex(12)}"


class Asides:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._thoughts: OrderedDict[str, str] = OrderedDict()

    async def keep(self, caller: str, events: Sequence[Event]) -> str:
        """Returns the id for the first call that is handed over."""
        observed = [event for event in events if isinstance(event, Observed)]
        name = _name(caller, handed := call_id("s" if observed else ""))
        if observed:
            await asyncio.to_thread(self._store.append, name, 0, observed)
        self._thoughts[name] = next(event.thought for event in reversed(events) if isinstance(event, Planned))
        if len(self._thoughts) > KEPT_IN_MEMORY:
            oldest, _ = self._thoughts.popitem(last=False)
            if isinstance(self._store, InProcessStore):
                self._store.delete(oldest)
        return handed

    async def restore(self, caller: str, messages: Messages) -> Messages:
        """The conversation as the model had it."""
        whole: Messages = []
        seen = set()
        for message in messages:
            if (handed := _first_call_id(message)) and handed not in seen:
                seen.add(handed)
                name = _name(caller, handed)
                if _HAS_STEPS.fullmatch(handed):
                    _, events = await asyncio.to_thread(self._store.read, name)
                    whole += [m for event in events if isinstance(event, Observed) for m in _as_step(event)]
                message = message | {"content": message.get("content") or self._thoughts.get(name)}
            whole.append(message)
        return whole


def _name(caller: str, handed: str) -> str:
    return f"served-steps/{caller}/{handed}"


def _first_call_id(message: dict[str, Any]) -> str:
    match message:
        case {"tool_calls": [{"id": str(handed)}, *_]}:
            return handed
    return ""


def _as_step(observed: Observed) -> Messages:
    function = {"name": observed.call.tool, "arguments": json.dumps(observed.call.args)}
    return [
        {"role": "assistant", "tool_calls": [{"id": "own", "function": function}]},
        {"role": "tool", "tool_call_id": "own", "content": observed.text},
    ]
