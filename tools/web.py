"""What the web tools share: one HTTP client, and failures as short messages that never show a URL."""

import functools
import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import httpx2
import regex

from react import ToolError
from react.prompting.templates import say

TIMEOUT_SECONDS = 15.0
MAX_BYTES = 5_000_000


class Unavailable(ToolError, ConnectionError):
    """The service may work a moment later, so `retry_tools` tries again."""


@dataclass(frozen=True)
class Service:
    """A JSON API. It is at `given` if there is one, else at `$variable`, else at `default`."""

    name: str
    given: str | None
    variable: str
    default: str = ""
    advice: Mapping[int, str] = field(default_factory=dict)
    """The phrase for what an HTTP status means at this service."""

    @contextmanager
    def get(self, path: str, params: Mapping[str, Any], language: str = "") -> Iterator[Any]:
        """Yield the reply's JSON. Read it inside the block, so that one of another shape is reported."""
        base = self.given or os.environ.get(self.variable) or self.default
        if not base:
            raise ToolError(say("web.not_set_up", service=self.name, variable=self.variable))
        status, body = self._fetch(base.replace("{language}", language).rstrip("/") + path, params)
        if status != 200:
            reason = say(self.advice[status]) if status in self.advice else _reason(body, params.get("appid"))
            kind = Unavailable if status == 429 or status >= 500 else ToolError
            raise kind(say("web.status", service=self.name, status=status, reason=reason))
        try:
            yield json.loads(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolError(say("web.unreadable", service=self.name)) from None

    def _fetch(self, url: str, params: Mapping[str, Any]) -> tuple[int, bytes]:
        # Wikimedia asks for the operator's contact, and allows far fewer requests without one.
        contact = regex.sub(r"[^ -~]", "", os.environ.get("REACT_CONTACT", ""))
        headers = {"User-Agent": _product() + (f" ({contact})" if contact else "")}
        body = bytearray()
        try:
            with _client().stream(
                "GET", url, params=params, headers=headers, timeout=TIMEOUT_SECONDS
            ) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        raise ToolError(say("web.too_large", service=self.name, limit=f"{MAX_BYTES:,}"))
                return reply.status_code, bytes(body)
        except httpx2.TimeoutException:
            raise Unavailable(say("web.silent", service=self.name, seconds=f"{TIMEOUT_SECONDS:g}")) from None
        except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
            raise ToolError(say("web.wrong_address", service=self.name)) from None
        except httpx2.HTTPError as error:
            raise Unavailable(
                say("web.unreachable", service=self.name, reason=type(error).__name__)
            ) from None


def shortened(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut after a sentence where one is near."""
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    sentences = regex.match(r".*(?:[.!?](?= )|[。！？])", text[: limit - 1])
    return (sentences[0] if sentences and sentences.end() > limit // 2 else text[: limit - 1]) + "…"


def required(text: str, name: str) -> str:
    if not text.strip():
        raise ToolError(say("web.empty", name=name))
    return text.strip()


def _reason(body: bytes, secret: str | None) -> str:
    try:
        error = json.loads(body)
        reason = str(error.get("message") or error.get("reason") or "")
    except (ValueError, AttributeError):
        return ""
    return shortened(reason.replace(secret, "***") if secret else reason, 200)


@functools.cache
def _product() -> str:
    return f"text-react/{version('text-react')}"


@functools.cache
def _client() -> httpx2.Client:
    logging.getLogger("httpx2").addFilter(_hide_key)
    return httpx2.Client(follow_redirects=True)


def _hide_key(record: logging.LogRecord) -> bool:
    """httpx2 logs each URL, and OpenWeatherMap takes its key only there."""
    if "appid=" in (message := record.getMessage()):
        record.msg, record.args = regex.sub(r"appid=[^&\s]*", "appid=***", message), ()
    return True
