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

TIMEOUT_SECONDS = 15.0
MAX_BYTES = 5_000_000


@dataclass(frozen=True)
class Service:
    """A JSON API. It is at `given` if there is one, else at `$variable`, else at `default`."""

    name: str
    given: str | None
    variable: str
    default: str = ""
    advice: Mapping[int, str] = field(default_factory=dict)
    """What an HTTP status means at this service."""

    @contextmanager
    def get(self, path: str, params: Mapping[str, Any], language: str = "") -> Iterator[Any]:
        """Yield the reply's JSON. Read it inside the block, so that one of another shape is reported."""
        base = self.given or os.environ.get(self.variable) or self.default
        if not base:
            raise ToolError(f"{self.name} is not set up: its address goes in {self.variable}.")
        status, body = self._fetch(base.replace("{language}", language).rstrip("/") + path, params)
        if status != 200:
            reason = self.advice.get(status) or _reason(body, secret=params.get("appid"))
            raise ToolError(f"{self.name} answered with HTTP {status}{': ' + reason if reason else '.'}")
        try:
            yield json.loads(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolError(f"{self.name} sent a reply that cannot be read.") from None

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
                        raise ToolError(f"{self.name} sent more than {MAX_BYTES:,} bytes.")
                return reply.status_code, bytes(body)
        except httpx2.TimeoutException:
            raise ToolError(f"{self.name} did not answer within {TIMEOUT_SECONDS:g} seconds.") from None
        except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
            raise ToolError(
                f"The address of {self.name} is not an http(s) URL, or the input is too long."
            ) from None
        except httpx2.HTTPError as error:
            raise ToolError(f"{self.name} cannot be reached ({type(error).__name__}).") from None


def shortened(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut after a sentence where one is near."""
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    sentences = regex.match(r".*(?:[.!?](?= )|[。！？])", text[: limit - 1])
    return (sentences[0] if sentences and sentences.end() > limit // 2 else text[: limit - 1]) + "…"


def required(text: str, name: str) -> str:
    if not text.strip():
        raise ToolError(f"{name} is empty.")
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
