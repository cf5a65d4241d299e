"""The tools of an MCP server, over stdio or HTTP.

The connection lives on an event loop of its own, in a background thread. So it outlasts each run, and
serves `run` and `arun` alike.
"""

import asyncio
import atexit
import json
import os
import shlex
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from typing import Any, Self, TextIO, cast
from urllib.parse import urlsplit

import httpx2
import regex

from react import Tool, ToolError
from react.errors import UsageError, needs_extra

with needs_extra("mcp"):
    import anyio
    from anyio.from_thread import BlockingPortal, start_blocking_portal
    from mcp import Client, MCPError, StdioServerParameters, types
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client


class McpTools(list[Tool]):
    """A server's tools. The connection ends with `close`, with a `with` block, or when Python exits."""

    def __init__(self, portal: BlockingPortal, client: Client, resources: ExitStack) -> None:
        super().__init__(map(self._tool, portal.call(_listed, client)))
        self._portal, self._client, self._resources = portal, client, resources.pop_all()
        self._closed = False
        atexit.register(self.close)

    def close(self) -> None:
        self._closed = True
        atexit.unregister(self.close)
        with suppress(Exception):  # a connection that broke earlier has already failed its calls
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tool(self, listed: types.Tool) -> Tool:
        async def call(**arguments: Any) -> str:
            if self._closed:
                raise ToolError("The connection to the MCP server is closed.")
            pending = self._portal.start_task_soon(self._client.call_tool, listed.name, arguments)
            try:
                result = await asyncio.wrap_future(pending)
            except MCPError as error:
                lost = (
                    " Whether the call took effect is unknown."
                    if error.code == types.CONNECTION_CLOSED
                    else ""
                )
                raise ToolError(f"MCP server: {error.message.rstrip('.')}.{lost}") from None
            if result.is_error:
                raise ToolError(_text(result) or "The tool failed and gave no reason.")
            return _text(result)

        read_only = bool(listed.annotations and listed.annotations.read_only_hint)
        return Tool(listed.name, (listed.description or "").strip(), listed.input_schema, call, read_only)


def mcp_tools(
    server: str | Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    start_timeout: float = 60.0,
) -> McpTools:
    """Connect to the URL, or start the command line, of an MCP server.

    A command inherits only a minimal environment, plus `env` and any `NAME=value` words in front of it.
    """
    target = (
        server if isinstance(server, str) and regex.match("(?i)https?://", server) else _command(server, env)
    )
    with ExitStack() as resources:
        # A server's log would garble the live trace, but its last line tells why it did not start.
        log = resources.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace"))
        portal = resources.enter_context(start_blocking_portal())
        connection = _connected(target, headers, cast(TextIO, log), start_timeout)
        try:
            client = resources.enter_context(portal.wrap_async_context_manager(connection))
            return McpTools(portal, client, resources)
        except Exception as error:
            log.seek(0)
            reason = log.read().strip().rpartition("\n")[2] or _reason(error)
            for secret in filter(None, [] if isinstance(target, str) else (target.env or {}).values()):
                reason = reason.replace(secret, "***")
            name = urlsplit(target).netloc.rpartition("@")[2] if isinstance(target, str) else target.command
            raise UsageError(f"The MCP server {name} cannot be used: {reason:.300}") from None


def _command(line: str | Sequence[str], env: Mapping[str, str] | None) -> StdioServerParameters:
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


@asynccontextmanager
async def _connected(
    target: str | StdioServerParameters, headers: Mapping[str, str] | None, log: TextIO, start_timeout: float
) -> AsyncIterator[Client]:
    # Cancel scopes must nest, so this one spans the connection and its deadline is lifted once that stands.
    with anyio.fail_after(start_timeout) as starting:
        async with AsyncExitStack() as stack:
            if isinstance(target, str):
                http = httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None))
                await stack.enter_async_context(http)
                client = Client(
                    streamable_http_client(target, http_client=http, keep_open_on_network_error=True)
                )
            else:
                client = Client(stdio_client(target, errlog=log))
            await stack.enter_async_context(client)
            starting.deadline = float("inf")
            yield client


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


def _text(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(map(_part, result.content))


def _part(content: types.ContentBlock) -> str:
    match content:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{content.name}: {content.uri}"
        case _:
            return f"[{content.type} content, which cannot be shown as text]"
