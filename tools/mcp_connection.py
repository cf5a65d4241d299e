"""One connection to an MCP server, over stdio or HTTP.

It lives on an event loop of its own, in a background thread. So it outlasts each run, and serves `run` and
`arun` alike.
"""

import asyncio
import concurrent.futures
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from typing import Any, TextIO, cast
from urllib.parse import urlsplit

import httpx2
import regex

from react.errors import UsageError, needs_extra

with needs_extra("mcp"):
    import anyio
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, SessionNotFoundError, StdioServerParameters, types
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

Target = str | StdioServerParameters
_Call = concurrent.futures.Future[types.CallToolResult]

LAST_CALLS_SECONDS = 10.0


class Connection:
    def __init__(self, target: Target, headers: Mapping[str, str] | None, start_timeout: float) -> None:
        self._forgotten = False
        """Whether an HTTP server has stopped knowing this session, as after a restart."""
        self._output: Any = None
        self._calls: set[_Call] = set()
        with ExitStack() as resources:
            # A server's log would garble the live trace, but its last line tells why it did not start.
            log = resources.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace"))
            self._portal = resources.enter_context(start_blocking_portal())
            connected = self._connected(target, headers, cast(TextIO, log), start_timeout)
            try:
                self._client = resources.enter_context(self._portal.wrap_async_context_manager(connected))
                self.tools = self._portal.call(_listed, self._client)
            except Exception as error:
                log.seek(0)
                raise _unusable(target, log.read().strip().rpartition("\n")[2] or _reason(error)) from None
            self._resources = resources.pop_all()

    @property
    def ended(self) -> bool:
        """A command that exits closes its output."""
        return self._forgotten or bool(self._output and not self._output.statistics().open_send_streams)

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        call: _Call = self._portal.start_task_soon(self._client.call_tool, name, arguments)
        self._calls.add(call)
        try:
            return await asyncio.wrap_future(call)
        except SessionNotFoundError:
            self._forgotten = True
            raise
        finally:
            self._calls.discard(call)

    def retire(self) -> None:
        """Close once the calls under way have their replies, which may be that they can be sent again."""
        concurrent.futures.wait(self._calls.copy(), LAST_CALLS_SECONDS)
        self.close()

    def close(self) -> None:
        with suppress(Exception):  # a connection that broke earlier has already failed its calls
            self._resources.close()

    @asynccontextmanager
    async def _connected(
        self, target: Target, headers: Mapping[str, str] | None, log: TextIO, start_timeout: float
    ) -> AsyncIterator[Client]:
        # Cancel scopes must nest, so this one spans the connection, and is lifted once that stands.
        with anyio.fail_after(start_timeout) as starting:
            async with AsyncExitStack() as stack:
                if isinstance(target, str):
                    http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
                    await stack.enter_async_context(http)
                    client = Client(
                        streamable_http_client(target, http_client=http, keep_open_on_network_error=True)
                    )
                else:
                    client = Client(self._started(target, log))
                await stack.enter_async_context(client)
                starting.deadline = float("inf")
                yield client

    @asynccontextmanager
    async def _started(self, command: StdioServerParameters, log: TextIO) -> AsyncIterator[Any]:
        async with stdio_client(command, errlog=log) as streams:
            self._output = streams[0]
            yield streams


def target_of(line: str | Sequence[str], env: Mapping[str, str] | None) -> Target:
    if isinstance(line, str) and regex.match("(?i)https?://", line):
        return line
    try:
        # Windows paths are full of backslashes.
        words = (
            shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
            if isinstance(line, str)
            else [*line]
        )
    except ValueError as error:
        raise UsageError(f"The MCP server's command line cannot be read: {error}.") from None
    variables = dict(env or {})
    while words and (assignment := regex.fullmatch(r"(?s)(\w+)=(.*)", words[0])):
        variables[assignment[1]] = assignment[2]
        del words[0]
    if not words:
        raise UsageError("Give the MCP server's command line or URL.")
    return StdioServerParameters(command=words[0], args=words[1:], env=variables)


async def _listed(client: Client) -> list[types.Tool]:
    with anyio.fail_after(30):
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return tools


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time."
    return regex.sub(r"https?://\S+", "its URL", str(error).partition("\n")[0]) or type(error).__name__


def _unusable(target: Target, reason: str) -> UsageError:
    for secret in filter(None, [] if isinstance(target, str) else (target.env or {}).values()):
        reason = reason.replace(secret, "***")
    name = urlsplit(target).netloc.rpartition("@")[2] if isinstance(target, str) else target.command
    return UsageError(f"The MCP server {name} cannot be used: {reason:.300}")
