"""Keep the steps that a run took with the server's own tools, and put them back in a client's history.

The client never sees them, so its next request lacks them, and a model that forgot a write would make it
again. They are kept under the message that they led to: the id of a call that was handed over, or a digest
of the conversation up to an answer.
"""

import asyncio
import hashlib
import json
import re
import secrets
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from react.errors import SessionBusy
from react.events import Completed, Event, Observed, Started
from react.server.request import ChatRequest
from react.server.response import Failure
from react.stores import InProcessStore, Store

KEPT_IN_MEMORY = 2000  # thoughts, and steps that changed nothing: without these no harm is done
ANSWERS_LOOKED_UP = 20  # the newest of a conversation
_HAS_STEPS = re.compile(r"call_([sw])[\da-f]{24}")  # w: there is a write among them

Messages = list[dict[str, Any]]


def call_id(mark: str = "") -> str:
    return f"call_{mark}{secrets.token_hex(12)}"


class HiddenSteps:
    def __init__(self, store: Store, has_writes: bool) -> None:
        self._store, self._has_writes = store, has_writes
        self._thoughts: OrderedDict[str, tuple[str, bool]] = OrderedDict()

    async def keep_for_call(self, caller: str, steps: Sequence[Observed], wrote: bool, thought: str) -> str:
        """Returns the id for the first call handed over. With its thought, the prompt only grows."""
        name = _name(caller, handed := call_id("w" if wrote else "s" if steps else ""))
        if steps:
            await asyncio.to_thread(self._store.append, name, 0, steps)
        self._thoughts[name] = thought, wrote
        if len(self._thoughts) > KEPT_IN_MEMORY:
            oldest, (_, wrote) = self._thoughts.popitem(last=False)
            if isinstance(self._store, InProcessStore) and not wrote:
                self._store.delete(oldest)
        return handed

    async def keep_for_answer(
        self, caller: str, steps: Sequence[Observed], chat: ChatRequest, answer: str
    ) -> None:
        keys = _answer_keys(chat.user, [*chat.messages, {"role": "assistant", "content": answer}])
        name = _name(caller, keys[len(chat.messages)])
        await asyncio.to_thread(self._store.delete, name)  # the same conversation may have been had before
        with suppress(SessionBusy):
            await asyncio.to_thread(self._store.append, name, 0, steps)

    async def restore(self, caller: str, chat: ChatRequest) -> Messages:
        """The conversation as the model had it."""
        first_places = {_first_call_id(m): index for index, m in reversed(list(enumerate(chat.messages)))}
        handed = {index: key for key, index in first_places.items() if key}
        keys = {index: key for index, key in handed.items() if _HAS_STEPS.fullmatch(key)}
        if self._has_writes:
            keys |= list(_answer_keys(chat.user, chat.messages).items())[-ANSWERS_LOOKED_UP:]

        def read() -> dict[int, list[Event]]:
            return {index: self._store.read(_name(caller, key))[1] for index, key in keys.items()}

        kept = await asyncio.to_thread(read) if keys else {}
        whole: Messages = []
        forgotten = False
        for index, message in enumerate(chat.messages):
            whole += as_messages(kept.get(index, ()))
            if index in handed:
                thought, _ = self._thoughts.get(_name(caller, handed[index]), (None, False))
                message = message | {"content": message.get("content") or thought}
            forgotten |= keys.get(index, "").startswith("call_w") and not kept[index]
            forgotten &= message.get("role") != "user"
            whole.append(message)
        if forgotten:
            reason = "The server no longer knows what its own tools did in this turn, and might do it again."
            raise Failure(409, "steps_forgotten", f"{reason} Go on with a new message from the user.")
        return whole


def as_messages(events: Iterable[Event]) -> Messages:
    messages: Messages = []
    for event in events:
        if isinstance(event, Observed):
            function = {"name": event.call.tool, "arguments": json.dumps(event.call.args)}
            name = call_id()
            messages.append({"role": "assistant", "tool_calls": [{"id": name, "function": function}]})
            messages.append({"role": "tool", "tool_call_id": name, "content": event.text, "step": event})
    return messages


def outcomes(events: Iterable[Event], unknown: str) -> list[Observed]:
    """One for each call that began. `unknown` is the text for one that was never observed."""
    by_id: dict[str, Observed] = {}
    for event in events:
        match event:
            case Started(call, process):
                by_id[call.id] = Observed(call, unknown, "unknown", write=bool(process))
            case Observed(call):
                by_id[call.id] = event
            case Completed(call, text, status) if call.id in by_id:
                by_id[call.id] = replace(by_id[call.id], text=text or by_id[call.id].text, status=status)
    return list(by_id.values())


def _name(caller: str, key: str) -> str:
    return f"served-steps/{caller}/{key}"


def _first_call_id(message: dict[str, Any]) -> str:
    match message:
        case {"tool_calls": [{"id": str(handed)}, *_]}:
            return handed
    return ""


def _answer_keys(user: object, messages: Messages) -> dict[int, str]:
    """By the place of each answer, a digest of what was said up to it. A system message may change."""
    said, keys = hashlib.sha256(json.dumps(user).encode()), {}
    for index, message in enumerate(messages):
        if message.get("role") in ("user", "assistant") and not message.get("tool_calls"):
            content = message.get("content")
            parts = content if isinstance(content, list) else [{"text": content}]
            text = " ".join(str(part.get("text")) for part in parts if isinstance(part, dict))
            said.update(json.dumps([message["role"], text.split()]).encode())
            if message["role"] == "assistant":
                keys[index] = said.hexdigest()
    return keys
