"""A chat-completions server on loopback that speaks real HTTP and plays a script.

    with Server("Action: add\\nAction Input: 1", error(500), "Final Answer: 2") as server:
        Agent(Endpoint("m", server.url)).run("...")
        server.requests[0]["messages"]

Each chat request takes the next item: a string, a `Say`, a `Raw`, or a function of the request's body
that returns one. After the script `then` is played for ever. `rules` see each body first, and may answer
in the script's place. `pages` maps other paths to JSON, a `Raw`, or a function of the body.
"""

import json
import select
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Say:
    """A reply, streamed if the request asks for that."""

    text: str | None = ""
    finish: str | None = "stop"
    thinking: str = ""
    thinking_field: str = "reasoning_content"
    """Or "reasoning", or "parts" for a content list."""
    tool_calls: list[tuple[str, str]] = field(default_factory=list)
    usage: dict | bool = True
    """True counts four characters as a token."""
    extra: dict = field(default_factory=dict)
    """More fields for the document and for each event."""
    piece: int = 4
    """Characters in each event."""
    delay: float = 0.0
    """Seconds before each event, or before the whole document."""
    stream: bool | None = None
    """Overrides what the request asks for."""

    def render(self, body):
        if not (body.get("stream") if self.stream is None else self.stream):
            return Raw(self._document(body), delay=self.delay)
        return sse(*self.events(body), "[DONE]", delay=self.delay)

    def events(self, body):
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [self._message("", piece) for piece in self._pieces(self.thinking)]
        deltas += [self._message(piece, "") for piece in self._pieces(self.text or "")]
        for index, (name, arguments) in enumerate(self.tool_calls):
            functions = [
                {"name": name, "arguments": ""},
                *({"arguments": p} for p in self._pieces(arguments)),
            ]
            deltas += [{"tool_calls": [{"index": index, "function": function}]} for function in functions]
        events = [delta(one) for one in deltas] + [delta({}, self.finish)]
        if self.usage and body.get("stream_options"):
            events.append({"choices": [], "usage": self._usage(body)})
        head = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": body.get("model")}
        return [head | event | self.extra for event in events]

    def _document(self, body):
        message = {"role": "assistant", **self._message(self.text, self.thinking)}
        if self.tool_calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{index}",
                    "type": "function",
                    "function": {"name": name, "arguments": arguments},
                }
                for index, (name, arguments) in enumerate(self.tool_calls)
            ]
        head = {"id": "1", "object": "chat.completion", "created": 0, "model": body.get("model")}
        choices = [{"index": 0, "message": message, "finish_reason": self.finish}]
        return head | {"choices": choices} | ({"usage": self._usage(body)} if self.usage else {}) | self.extra

    def _message(self, text, thinking):
        if self.thinking_field == "parts":
            thought = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}]
            return {"content": thought * bool(thinking) + [{"type": "text", "text": text}] * bool(text)}
        return {"content": text} | ({self.thinking_field: thinking} if thinking else {})

    def _pieces(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]

    def _usage(self, body):
        if isinstance(self.usage, dict):
            return self.usage
        prompt, completion = prompt_tokens(body), len((self.text or "") + self.thinking) // 4 + 1
        return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}


@dataclass
class Raw:
    """Any response. `body` is JSON, text or bytes; `parts` are sent one by one in its place."""

    body: Any = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    parts: Any = None
    delay: float = 0.0
    ending: str = "clean"
    """Or "drop" to cut the connection, or "stall" to fall silent. With status 0, nothing is sent first."""


ADD = 'Thought: I will add.\nAction: add\nAction Input: {"a": 2, "b": 3}'
FIVE = "Thought: I know it.\nFinal Answer: It is 5."
HANG_UP = Raw(status=0, ending="drop")
SILENCE = Raw(status=0, ending="stall")


def error(status, message="Something went wrong.", *, retry_after=0.001, **fields):
    """An error in OpenAI's shape. The short Retry-After keeps tests quick."""
    return Raw({"error": {"message": message, **fields}}, status, {"retry-after": str(retry_after)})


def delta(content, finish=None):
    content = {"content": content} if isinstance(content, str) else content
    return {"choices": [{"index": 0, "delta": content, "finish_reason": finish}]}


def sse(*events, **options):
    """Server-sent events from JSON values and strings. Bytes go out as they are."""
    parts = [e if isinstance(e, bytes) else b"data: " + _bytes(e) + b"\n\n" for e in events]
    return Raw(headers={"content-type": "text/event-stream"}, parts=parts, **options)


def broken(text, ending="drop"):
    """A reply that stops after `text`, streamed or not."""

    def play(body):
        if body.get("stream"):
            return sse(*Say(text, usage=False).events(body)[:-1], ending=ending)
        return Raw(parts=[_bytes(Say(text).render(body).body)[:-20]], ending=ending)

    return play


def keep_alive(seconds=60.0):
    """Keep-alives and nothing else."""

    def play(body):
        beat = b": keep-alive\n\n" if body.get("stream") else b"\n"
        return Raw(parts=[beat] * int(seconds / 0.02), delay=0.02)

    return play


def prompt_tokens(body):
    return sum(len(str(message["content"])) // 4 + 4 for message in body["messages"])


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    body: Any


class Server:
    def __init__(self, *script, then=None, rules=(), pages=None, record=True):
        self.script, self.then, self.rules, self.pages = deque(script), then, list(rules), pages or {}
        self.received: list[Received] = []
        """Every request, with header names in lower case."""
        self.record = record
        self.connections = 0
        self.abandoned = threading.Event()
        """Set when a client hangs up before the end of a response."""
        self._sockets = set()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()

    @property
    def requests(self):
        """The bodies of the chat requests."""
        return [one.body for one in self.received if one.path.partition("?")[0].endswith("/chat/completions")]

    def close(self):
        self._http.shutdown()
        self._http.server_close()
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def answer(self, request):
        if self.record:
            self.received.append(request)
        path = request.path.partition("?")[0]
        if path == "/v1/chat/completions" and path not in self.pages:
            item = next(filter(None, (rule(request.body) for rule in self.rules)), None) or self._next()
        else:
            item = self.pages.get(request.path, self.pages.get(path, Raw("404 page not found", 404)))
        while callable(item):
            item = item(request.body)
        if isinstance(item, str):
            item = Say(item)
        if isinstance(item, Say):
            return item.render(request.body)
        return item if isinstance(item, Raw) else Raw(item)

    def _next(self):
        try:
            return self.script.popleft()
        except IndexError:
            return error(410, "The script has run out.") if self.then is None else self.then


class _Http(ThreadingHTTPServer):
    request_queue_size = 2048


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        owner = self.server.owner
        owner.connections += 1
        owner._sockets.add(self.connection)
        try:
            super().handle()
        except OSError:
            owner.abandoned.set()
        finally:
            owner._sockets.discard(self.connection)

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.server.owner.answer(
            Received(self.command, self.path, headers, json.loads(content or "null"))
        )
        if raw.status:
            self._respond(raw)
        if raw.ending == "stall":
            self._wait(60)
        self.close_connection = self.close_connection or raw.ending != "clean"

    do_GET = do_POST

    def _respond(self, raw):
        body = _bytes(raw.body)
        framing = {"content-length": len(body)} if raw.parts is None else {"transfer-encoding": "chunked"}
        headers = {"content-type": "application/json"} | framing | raw.headers
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {raw.status} Played\r\n{head}\r\n".encode()
        if raw.parts is None:
            self._wait(raw.delay)
            self.wfile.write(head + body)
            return
        self.wfile.write(head)
        for part in raw.parts:
            self._wait(raw.delay)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        if raw.ending == "clean":
            self.wfile.write(b"0\r\n\r\n")

    def _wait(self, seconds):
        """Sleep, but notice a client that hangs up."""
        if seconds:
            poll = select.poll()
            poll.register(self.connection, select.POLLIN)
            if poll.poll(seconds * 1000):
                raise ConnectionAbortedError

    def log_message(self, *arguments):
        pass


def _bytes(value):
    if isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()
