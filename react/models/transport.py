"""Carry out an `Exchange` through the openai SDK. This is the only module that imports it.

Clients hold no key and no URL, so all endpoints share them: one for the process, a few for each event loop.
"""

import asyncio
import atexit
import concurrent.futures
import functools
import json
import os
import ssl
import time
from collections.abc import AsyncGenerator, Awaitable, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar

import httpx2
from pydantic_core import PydanticSerializationError, to_json

from react.models.base import Chunk
from react.models.collector import collector_paused
from react.models.exchange import Exchange
from react.models.faults import read_fault
from react.models.pools import pools_of_this_loop
from react.models.watchdog import watch
from react.text.escaping import encodable

with collector_paused():
    import openai

T = TypeVar("T")
CONNECT_SECONDS = 10.0

_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "gzip",
    "content-type": "application/json",
    "user-agent": "text-react",
}
_NO_HEADERS = dict.fromkeys(
    ["authorization", "x-stainless-retry-count", "x-stainless-read-timeout"], openai.omit
)
_HARMLESS_HEADERS = {*_HEADERS, "host", "content-length"}
_LATE = (TimeoutError, concurrent.futures.CancelledError)
_FAILURES = (*_LATE, openai.APIStatusError, openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL)
_current: ContextVar[Exchange] = ContextVar("exchange")


def perform(exchange: Exchange) -> Generator[Chunk, None, None]:
    response = None
    try:
        with _sending(exchange):
            response = _send(_blocking_client(_route(exchange)), exchange)
        exchange.status = response.status_code
        watch(response, exchange.deadline)
        for data in response.iter_bytes():
            if chunk := exchange.feed(data):
                yield chunk
            if exchange.finished:
                break
            watch(response, exchange.deadline)  # it may have moved
    except _FAILURES as error:
        _note(exchange, error)
    finally:
        if response is not None:
            response.close()


async def aperform(exchange: Exchange) -> AsyncGenerator[Chunk, None]:
    pools = await pools_of_this_loop(_async_client, _route(exchange))
    pool = response = None
    try:
        pool = await _in_time(pools.borrow(), exchange.deadline)
        with _sending(exchange):
            response = await _in_time(_send(pools.client(pool), exchange), exchange.deadline)
        exchange.status = response.status_code
        body = response.aiter_bytes()
        while data := await _in_time(anext(body, b""), exchange.deadline):
            if chunk := exchange.feed(data):
                yield chunk
            if exchange.finished:
                break
    except _FAILURES as error:
        _note(exchange, error)
    finally:
        if pool is not None:
            pools.give_back(pool)
        if response is not None:
            await response.aclose()


async def _in_time(waiting: Awaitable[T], deadline: float | None) -> T:
    if deadline is None:
        return await waiting
    async with asyncio.timeout(_left(deadline)):
        return await waiting


def _send(client: openai.OpenAI | openai.AsyncOpenAI, exchange: Exchange) -> Any:
    """The SDK's raw path keeps its retries and skips its model classes."""
    options: openai.RequestOptions = {
        "headers": {**_NO_HEADERS, **exchange.address.headers},
        "max_retries": exchange.retries,
    }
    if exchange.body is None:
        return client.get(exchange.url, cast_to=httpx2.Response, options=options, stream=True)
    try:
        content = to_json(exchange.body)  # several times quicker than `json` on a long history
    except PydanticSerializationError:  # a lone surrogate
        content = encodable(json.dumps(exchange.body, ensure_ascii=False)).encode()
    return client.post(exchange.url, cast_to=httpx2.Response, content=content, options=options, stream=True)


@contextmanager
def _sending(exchange: Exchange) -> Iterator[None]:
    """Tell the hooks below which exchange they serve."""
    token = _current.set(exchange)
    try:
        yield
    finally:
        _current.reset(token)


def _note(exchange: Exchange, error: BaseException) -> None:
    """The SDK's exceptions hold the request with its key, so none of them leaves this module."""
    if isinstance(error, openai.APIStatusError):
        exchange.status = error.status_code
        with suppress(httpx2.ResponseNotRead):
            exchange.received += error.response.content
    elif isinstance(error, _LATE):
        exchange.failure = "late"
    else:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        exchange.detail = str(cause) or type(cause).__name__
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
            exchange.failure = "unreachable"
        else:
            exchange.failure = "silent" if isinstance(cause, httpx2.TimeoutException) else "broken"


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(deadline - time.monotonic(), 0.001)


def _before_attempt(request: httpx2.Request) -> None:
    exchange = _current.get()
    seconds = min(exchange.timeout, _left(exchange.deadline) or exchange.timeout)
    connect = min(seconds, CONNECT_SECONDS)
    request.extensions["timeout"] = {"connect": connect, "read": seconds, "write": seconds, "pool": seconds}


def _before_retry(event: Any) -> None:
    left = _left(_current.get().deadline)
    if left is not None and event.planned_delay >= left:
        raise concurrent.futures.CancelledError  # the one exception that the SDK lets out of this hook


def _vet(response: httpx2.Response) -> None:
    """Keep credentials from following a redirect, and the SDK from retrying what waiting cannot heal."""
    if response.has_redirect_location:
        here, there = response.url, response.url.join(response.headers["location"])
        if there.netloc != here.netloc or there.scheme not in (here.scheme, "https"):
            for name in response.request.headers.keys() - _HARMLESS_HEADERS:
                del response.request.headers[name]
    elif read_fault(response.status_code, response.text, response.url.host).kind != "busy":
        response.headers["x-should-retry"] = "false"


def _after_attempt(response: httpx2.Response) -> None:
    if response.status_code >= 300:
        watch(response, _current.get().deadline)
        response.read()
        _vet(response)


async def _abefore_attempt(request: httpx2.Request) -> None:
    _before_attempt(request)


async def _aafter_attempt(response: httpx2.Response) -> None:
    if response.status_code >= 300:
        await response.aread()
        _vet(response)


class _OwnHeaders:
    """The SDK would add the organisation, project and custom headers of the environment, for any host."""

    @property
    def default_headers(self) -> dict[str, Any]:
        return _HEADERS


class _Client(_OwnHeaders, openai.OpenAI): ...


class _AsyncClient(_OwnHeaders, openai.AsyncOpenAI): ...


_SDK_OPTIONS: dict[str, Any] = {
    "api_key": "unused",
    "base_url": "http://localhost",
    "on_retry": _before_retry,
}
_Route = tuple[bool, bool]


def _route(exchange: Exchange) -> _Route:
    return exchange.address.loopback, exchange.address.url.scheme == "https"


@functools.cache
def _tls(needed: bool) -> ssl.SSLContext:
    """Loading certificates is slow. A context without any trusts nobody."""
    return httpx2.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _http_options(route: _Route) -> dict[str, Any]:
    loopback, secure = route
    return {
        "trust_env": not loopback,  # a proxy cannot reach this machine's own servers
        "verify": _tls(secure or not loopback),
        "follow_redirects": True,
        "cookies": CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=100),
    }


@functools.cache
def _blocking_client(route: _Route) -> openai.OpenAI:
    hooks: dict[str, list[Any]] = {"request": [_before_attempt], "response": [_after_attempt]}
    http = httpx2.Client(event_hooks=hooks, **_http_options(route))
    atexit.register(http.close)
    http.headers.clear()  # merging its own with ours would cost on every request
    return _Client(http_client=http, **_SDK_OPTIONS)


def _async_client(route: _Route) -> openai.AsyncOpenAI:
    hooks: dict[str, list[Any]] = {"request": [_abefore_attempt], "response": [_aafter_attempt]}
    http = httpx2.AsyncClient(event_hooks=hooks, **_http_options(route))
    http.headers.clear()
    return _AsyncClient(http_client=http, **_SDK_OPTIONS)


if hasattr(os, "register_at_fork"):  # a child must not talk on its parent's connections
    os.register_at_fork(after_in_child=_blocking_client.cache_clear)
