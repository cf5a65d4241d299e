"""Do one piece of work on many items, a bounded number at once. `cluster.py` does the same on Ray."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Iterable
from itertools import islice
from typing import Any, TypeVar

from react.agent import Agent

Item = TypeVar("Item")
Work = Callable[[Agent, Any], Awaitable[Any]]
Outcomes = Generator[tuple[Item, Any], None, None]
"""Each item with its result, as they end. Items are taken only as there is room for them."""
Spread = Callable[[Work, Iterable[Any]], Outcomes[Any]]


def in_process(agent: Agent, work: Work, items: Iterable[Item], concurrency: int) -> Outcomes[Item]:
    waiting = iter(items)
    running: dict[asyncio.Future[Any], Item] = {}
    ended: asyncio.Queue[asyncio.Future[Any]] = asyncio.Queue()

    async def next_ended() -> list[asyncio.Future[Any]]:
        for item in islice(waiting, concurrency - len(running)):
            running[task := asyncio.ensure_future(work(agent, item))] = item
            task.add_done_callback(ended.put_nowait)
        if not running:
            return []
        return [await ended.get(), *(ended.get_nowait() for _ in range(ended.qsize()))]

    with asyncio.Runner() as runner:
        while tasks := runner.run(next_ended()):
            for task in tasks:
                yield running.pop(task), task.result()
