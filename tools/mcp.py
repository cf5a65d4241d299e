"""The tools of an MCP server. One that has stopped is started again for the next call."""

import asyncio
import atexit
import functools
import json
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from react import Tool, ToolError
from react.errors import UsageError, needs_extra
from react.prompting.templates import say

from .mcp_connection import Connection, target_of

with needs_extra("mcp"):
    from mcp import MCPError, SessionNotFoundError, types


class McpTools(list[Tool]):
    """A server's tools. The connection ends with `close`, with a `with` block, or when Python exits."""

    def __init__(self, connect: Callable[[], Connection], approval: bool | None) -> None:
        self._approval = approval
        self._connect, self._connection = connect, connect()
        self._closed, self._changing = False, threading.Lock()
        super().__init__(map(self._tool, self._connection.tools))
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._changing:
            self._closed = True
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _tool(self, listed: types.Tool) -> Tool:
        async def call(**arguments: Any) -> str:
            result = await self._call(listed.name, arguments)
            if result.is_error:
                raise ToolError(_text(result) or say("mcp.no_reason"))
            return _text(result)

        hints = listed.annotations
        read_only = bool(hints and hints.read_only_hint)
        # `destructiveHint` is true unless it is said to be false. A server with no annotations may be older
        # than they are, and would wait at every lookup: its tools are writes, as unmarked functions are.
        destructive = hints is not None and hints.destructive_hint is not False
        approval = not read_only and (destructive if self._approval is None else self._approval)
        description = (listed.description or "").strip()
        return Tool(listed.name, description, listed.input_schema, call, read_only, approval)

    async def _call(self, name: str, arguments: dict[str, Any], again: bool = True) -> types.CallToolResult:
        """A call is sent again only if the server turned it away unread."""
        if self._closed or self._connection.ended:
            await asyncio.to_thread(self._reconnect)
        try:
            return await self._connection.call(name, arguments)
        except MCPError as error:
            if again and isinstance(error, SessionNotFoundError):
                return await self._call(name, arguments, again=False)
            lost = error.code == types.CONNECTION_CLOSED
            reason = error.message.rstrip(".")
            raise ToolError(say("mcp.lost" if lost else "mcp.refused", reason=reason)) from None

    def _reconnect(self) -> None:
        with self._changing:
            if self._closed:
                raise ToolError(say("mcp.closed"))
            if self._connection.ended:  # unless another call has just seen to it
                self._connection.retire()
                try:
                    self._connection = self._connect()
                except UsageError as error:
                    raise ToolError(say("mcp.not_restarted", reason=error)) from None


def mcp_tools(
    server: str | Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    start_timeout: float = 60.0,
    approval: bool | None = None,
) -> McpTools:
    """Connect to the URL, or start the command line, of an MCP server.

    A command inherits only a minimal environment, plus `env` and any `NAME=value` words in front of it.
    A tool that the server annotates as destructive waits for approval. With `approval=False` none does, and
    with `approval=True` all do that are not read-only.
    """
    return McpTools(functools.partial(Connection, target_of(server, env), headers, start_timeout), approval)


def _text(result: types.CallToolResult) -> str:
    parts, data = list(map(_part, result.content)), result.structured_content
    if data is not None and not _repeated_in(parts, data):
        parts.append(json.dumps(data, ensure_ascii=False))
    return "\n".join(parts)


def _repeated_in(parts: list[str], data: Any) -> bool:
    """Servers should send the data as text too. The SDKs wrap a value that is no object in `result`."""
    values = []
    for part in parts:
        try:
            values.append(json.loads(part))
        except ValueError:
            values.append(part)
    bare = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    return data in values or bare in [*parts, *values, parts, values]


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
            return say("mcp.not_text", kind=content.type)
