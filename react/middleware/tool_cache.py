"""Reuse a read-only tool's result for the same arguments and the same context."""

import copy
import datetime
import itertools
from collections.abc import Hashable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from react.jobs import Job
from react.middleware.kinds import only
from react.middleware.recent import Recent
from react.needs import CallTool
from react.run import Middleware
from react.tool import Tool, as_tool

_PLAIN = str | bytes | int | float | Decimal | UUID | Enum | PurePath | datetime.date | None


def cache_tools(*tools: Tool | str, ttl: float = 300, size: int = 1000) -> Middleware:
    """Errors are not kept. A call to any tool that is not read-only makes all kept results stale.

    Args:
        tools: The tools to cache, or their names. By default, all that are read-only.
        ttl: Seconds for which a result is reused.
        size: How many results are kept.
    """
    names = {tool if isinstance(tool, str) else as_tool(tool).name for tool in tools}
    results = Recent[tuple[Any]](size, ttl)  # boxed, since None is a result too
    writes = itertools.count()
    epoch = next(writes)

    @only(CallTool)
    def cache(need: CallTool) -> Job[Any]:
        nonlocal epoch
        if not need.tool.read_only:
            try:
                return (yield need)
            finally:
                epoch = next(writes)
        wanted = not need.tool.volatile and (not names or need.tool.name in names)
        if not wanted or (key := _key(need, epoch)) is None:
            return (yield need)
        if hit := results.get(key):
            return copy.deepcopy(hit[0])
        result = yield need
        with suppress(TypeError):  # such as a generator, which can be read only once
            results.put(key, (copy.deepcopy(result),))
        return result

    return cache


def _key(need: CallTool, epoch: int) -> Hashable | None:
    """None if the context holds an object: one and the same may stand for another user next time."""
    try:
        return epoch, need.tool, _frozen(need.call.args), _frozen(need.run.context)
    except TypeError:
        return None


def _frozen(value: object) -> Hashable:
    if isinstance(value, _PLAIN):
        return type(value).__name__, value  # or else 1 and True would be one key
    if isinstance(value, Mapping):
        return Mapping, frozenset(map(_frozen, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return type(value), tuple(map(_frozen, value))
    raise TypeError(type(value))
