"""Do one piece of work on many items, a bounded number at once. `cluster.py` does the same on Ray."""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Iterable
from itertools import islice
from typing import Any

from react.agent import Agent
from react.batch.checkpoints import Disk, SessionFile

Work = Callable[[Agent, Disk], Callable[[Any], Awaitable[Any]]]
"""Called once in each worker, for the function that then does its items."""
Results = Generator[tuple[Any, Any], None, None]
"""Each item with its result, as they end. Items are taken only as there is room for them."""
Workers = Callable[[Work, Iterable[Any], SessionFile], Results]


def in_process(
    agent: Agent, concurrency: int, work: Work, items: Iterable[Any], sessions: SessionFile
) -> Results:
    do, waiting = work(agent, sessions), iter(items)
    running: dict[asyncio.Future[Any], Any] = {}
    ended: asyncio.Queue[asyncio.Future[Any]] = asyncio.Queue()

    async def next_ended() -> list[asyncio.Future[Any]]:
        for item in islice(waiting, concurrency - len(running)):
            running[task := asyncio.ensure_future(do(item))] = item
            task.add_done_callback(ended.put_nowait)
        if not running:
            return []
        return [await ended.get(), *(ended.get_nowait() for _ in range(ended.qsize()))]

    with asyncio.Runner() as runner:
        while tasks := runner.run(next_ended()):
            for task in tasks:
                yield running.pop(task), task.result()
