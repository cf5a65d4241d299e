"""The HTTP side: routes, the limit on requests, keep-alives, and clients that leave."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from react.agent import Agent
from react.errors import StoreError
from react.server.access import Guard, read_body
from react.server.request import ChatRequest
from react.server.response import Completion, Failure, Json, Writer, event
from react.server.retries import Sender
from react.server.service import Service

MAX_BODY_BYTES = 4 * 2**20
MAX_REQUESTS = 1000
HEARTBEAT_SECONDS = 1.0
_STREAM_HEADERS = {"cache-control": "no-cache", "x-accel-buffering": "no"}  # so that no proxy holds it back

Work = asyncio.Task[Completion | Failure]


def create_app(
    agent: Agent,
    *,
    keys: Iterable[str] = (),
    context: Mapping[str, Any] | None = None,
    max_body: int = MAX_BODY_BYTES,
    max_requests: int = MAX_REQUESTS,
) -> Starlette:
    """An ASGI application. Without `keys` it must listen only on loopback. `app.state.runs` are its tasks."""
    guard = Guard(keys)
    api = _Api(
        Service(agent, context, guard.several_keys), guard, agent.assembly.model.name, max_body, max_requests
    )
    routes = [
        Route("/v1/chat/completions", api.complete, methods=["POST"]),
        Route("/v1/models", api.models),
        Route("/v1/models/{name:path}", api.models),
        Route("/health", _health),
    ]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys([Failure, StoreError, HTTPException], _refuse)
    )
    app.state.runs = api.runs
    return app


class _Api:
    def __init__(self, service: Service, guard: Guard, model: str, max_body: int, max_requests: int) -> None:
        self._service, self._guard, self._model = service, guard, model
        self._max_body, self._max_requests = max_body, max_requests
        self._started = int(time.time())
        self._uploads = 0
        self.runs: set[Work] = set()

    async def models(self, request: Request) -> Response:
        self._guard.caller(request)
        model = {"id": self._model, "object": "model", "created": self._started, "owned_by": "text-react"}
        if "name" not in request.path_params:
            return _json({"object": "list", "data": [model]})
        if request.path_params["name"] != self._model:
            raise Failure(404, "model_not_found", f"This server's one model is {self._model}.", "model")
        return _json(model)

    async def complete(self, request: Request) -> Response:
        attempts = request.headers.get("x-stainless-retry-count", "0")  # as OpenAI's clients send it
        sender = Sender(
            self._guard.caller(request), request.headers.get("idempotency-key", ""), attempts != "0"
        )
        chat = await self._admit(request, sender)
        work, writer = self._start(request, chat, sender), Writer(self._model)
        # A stream begins a little late, so that most errors can still have their HTTP status.
        await asyncio.wait([work], timeout=HEARTBEAT_SECONDS if chat.stream else None)
        if not work.done():
            return StreamingResponse(_stream(work, writer, chat), 200, _STREAM_HEADERS, "text/event-stream")
        if isinstance(outcome := _outcome(work), Failure):
            raise outcome
        if not chat.stream:
            return _json(writer.document(outcome))
        return Response(
            writer.opening() + _ending(work, writer, chat), 200, _STREAM_HEADERS, "text/event-stream"
        )

    async def _admit(self, request: Request, sender: Sender) -> ChatRequest:
        if self._uploads < self._max_requests:
            self._uploads += 1
            try:
                chat = ChatRequest.read(await read_body(request, self._max_body))
                if len(self.runs) < self._max_requests:
                    return chat
                await self._service.turn_away(chat, sender)
            finally:
                self._uploads -= 1
        message = f"The server is at its limit of {self._max_requests} requests at once. Try again."
        raise Failure(429, "rate_limit_exceeded", message)

    def _start(self, request: Request, chat: ChatRequest, sender: Sender) -> Work:
        async def run() -> Completion | Failure:
            try:
                return await self._service.complete(chat, sender)
            except Exception as error:
                return Failure.of(error)

        work = asyncio.create_task(run())
        self.runs.add(work)
        work.add_done_callback(self.runs.discard)
        # After the body, all that can be received is the news that the client has left.
        leaving = asyncio.ensure_future(request.receive())
        leaving.add_done_callback(lambda _: work.cancel())
        work.add_done_callback(lambda _: leaving.cancel())
        return work


async def _stream(work: Work, writer: Writer, chat: ChatRequest) -> AsyncIterator[str]:
    """The answer is sent once it is settled: until the run ends, any text may still be withdrawn."""
    yield writer.opening()
    while not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
        yield ": keep-alive\n\n"
    yield _ending(work, writer, chat)


def _ending(work: Work, writer: Writer, chat: ChatRequest) -> str:
    if isinstance(outcome := _outcome(work), Failure):
        return event(outcome.body)
    return "".join(writer.events(outcome, bool(chat.stream_options.include_usage)))


def _outcome(work: Work) -> Completion | Failure:
    if work.cancelled():  # a client that left will not read this
        return Failure(503, "shutting_down", "The server shut down before the run ended.")
    return work.result()


async def _health(request: Request) -> Response:
    return _json({"status": "ok"})


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        message = f"{error.detail}. This server has POST /v1/chat/completions and GET /v1/models."
        error = Failure(error.status_code, "unknown_url", message)
    failure = Failure.of(error)
    return _json(failure.body, failure.status, failure.headers)


def _json(body: Json, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, "application/json")
