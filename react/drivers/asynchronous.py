"""Meet a job's needs on the caller's event loop."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from react.drivers.threads import awaited, in_thread
from react.events import Event
from react.jobs import Abandoned, Blocking, Complete, Invoke, Job, Join, Sleep, Spawn


async def drive(job: Job[None]) -> AsyncGenerator[Event, None]:
    """Run a job to its end, yielding its events."""
    tasks: set[asyncio.Task[None]] = set()
    resume: Callable[[Any], Any] = job.send
    result = None
    try:
        while True:
            try:
                need = resume(result)
            except StopIteration:
                return
            resume, result = job.send, None
            try:
                if isinstance(need, Event):
                    yield need
                elif isinstance(need, Complete):
                    async with aclosing(need.model.acomplete(need.request)) as pieces:
                        async for piece in pieces:
                            for event in need.listener.hear(piece):
                                yield event
                            if need.listener.has_enough:
                                break
                else:
                    result = await _meet(need, tasks)
            except Exception as error:
                resume, result = job.throw, error
    finally:
        for task in tasks:
            task.cancel()
        job.close()


async def finish(job: Job[None]) -> None:
    async for _ in drive(job):
        pass


async def _meet(need: object, tasks: set[asyncio.Task[None]]) -> Any:
    match need:
        case Invoke():
            return await _invoke(need)
        case Blocking(function):
            return await asyncio.to_thread(function)
        case Sleep(seconds):
            await asyncio.sleep(seconds)
        case Spawn(job):
            tasks.add(task := asyncio.create_task(finish(job)))
            return task
        case Join(task):
            await task
            tasks.discard(task)
        case _:
            raise TypeError(f"A job may yield only needs and events, not {need!r}.")
    return None


async def _invoke(need: Invoke) -> Any:
    try:
        async with asyncio.timeout(need.timeout) as clock:
            if inspect.iscoroutinefunction(need.function):
                result = need.function()
            else:
                result = await asyncio.wrap_future(in_thread(need.function))
            return await _detached(result) if inspect.isawaitable(result) else result
    except TimeoutError:
        if clock.expired():
            raise Abandoned from None
        raise


async def _detached(awaitable: Awaitable[Any]) -> Any:
    """Cancelling is passed on but not waited for, since a tool may ignore it."""
    task = asyncio.create_task(awaited(awaitable))
    try:
        return await asyncio.shield(task)
    finally:
        task.cancel()
