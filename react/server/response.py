"""Write as OpenAI does: a completion as one document or as the events of a stream, or an error."""

import json
import logging
import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from react.errors import ContextOverflow, ModelError, SessionBusy, StoreError, UsageError
from react.events import Call, Usage
from react.text.escaping import printable, without_secrets

Json = dict[str, Any]
log = logging.getLogger("react.server")

_KNOWN = {  # subclasses first
    ContextOverflow: (400, "context_length_exceeded"),
    UsageError: (400, "invalid_request"),
    ModelError: (502, "model_error"),
    SessionBusy: (409, "session_busy"),
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Failure(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, Failure):
            return error
        if isinstance(error, ModelError | StoreError):
            log.warning("%s", printable(without_secrets(str(error))))
        for kind, (status, code) in _KNOWN.items():
            if isinstance(error, kind):
                return cls(status, code, without_secrets(str(error)))
        if isinstance(error, StoreError):
            return cls(503, "store_error", "The server's store cannot be used. Its log has the cause.")
        log.error("A request failed.", exc_info=error)
        return cls(500, "internal_error", "The server failed. Its log has the cause.")

    @property
    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error" if self.status < 500 else "server_error")
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    @property
    def headers(self) -> dict[str, str]:
        if self.status == 429:
            return {"retry-after": "1"}
        if self.status == 401:
            return {"www-authenticate": "Bearer"}
        # OpenAI's clients would send it again by themselves, though the model has already been retried.
        return {"x-should-retry": "false"}


def invalid(param: str, message: str) -> Failure:
    return Failure(400, "invalid_request", message, param)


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
