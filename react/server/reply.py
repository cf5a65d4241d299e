"""Write a completion as OpenAI does: one document, or the events of a stream."""

import json
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from react.events import Call, Usage

Json = dict[str, Any]


@dataclass(frozen=True)
class Completion:
    content: str | None
    finish_reason: str
    usage: Usage
    calls: Sequence[Call] = ()


class Writer:
    def __init__(self, model: str) -> None:
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": model}

    def document(self, completion: Completion) -> Json:
        message: Json = {"role": "assistant", "content": completion.content, "refusal": None}
        if completion.calls:
            message["tool_calls"] = [_call(call) for call in completion.calls]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": completion.finish_reason}
        return self._head | {"object": "chat.completion", "choices": [choice], "usage": _usage(completion)}

    def opening(self) -> str:
        return self._delta({"role": "assistant"})

    def events(self, completion: Completion, with_usage: bool) -> Iterator[str]:
        if completion.content is not None:
            yield self._delta({"content": completion.content})
        for index, call in enumerate(completion.calls):
            yield self._delta({"tool_calls": [{"index": index} | _call(call)]})
        yield self._delta({}, completion.finish_reason)
        if with_usage:
            yield self._chunk(choices=[], usage=_usage(completion))
        yield "data: [DONE]\n\n"

    def _delta(self, delta: Json, finish_reason: str | None = None) -> str:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _chunk(self, **fields: Any) -> str:
        return event(self._head | {"object": "chat.completion.chunk"} | fields)


def event(data: Json) -> str:
    """Only ASCII, since some clients take a character such as U+2028 for the end of a line."""
    return f"data: {json.dumps(data)}\n\n"


def _call(call: Call) -> Json:
    function = {"name": call.tool, "arguments": json.dumps(call.args, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


def _usage(completion: Completion) -> Json:
    usage = completion.usage
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
