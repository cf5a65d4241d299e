"""Errors as an OpenAI client expects them."""

import logging
from typing import Any

from react.errors import ContextOverflow, ModelError, SessionBusy, StoreError, UsageError
from react.text.escaping import printable, without_secrets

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
        # OpenAI's clients would send it again by themselves, and the server's tools may already have run.
        return {"x-should-retry": "false"}


def invalid(param: str, message: str) -> Failure:
    return Failure(400, "invalid_request", message, param)
