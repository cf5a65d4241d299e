"""Meet a job's needs on the caller's event loop."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

from react.drivers.threads import awaited, in_thread
from react.events import Event
from react.jobs import Abandoned, Blocking, Complete, Invoke, Job, Join, Sleep, Spawn


async def drive(job: Job[None]) -> AsyncGenerator[Event, None]:
    """Run a job to its end, yielding its events."""
    tasks: set[asyncio.Task[None]] = set()
    cancellation = _DeferredCancellation()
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
                    cancellation.release()
                    yield need
                elif isinstance(need, Complete):
                    async with aclosing(need.model.acomplete(need.request)) as pieces:
                        async for piece in pieces:
                            for event in need.listener.hear(piece):
                                yield event
                            if need.listener.has_enough:
                                break
                else:
                    result = await _meet(need, tasks, cancellation)
            except Exception as error:
                resume, result = job.throw, error
    finally:
        for task in tasks:
            task.cancel()
        job.close()
        cancellation.release()


async def finish(job: Job[None]) -> None:
    async for _ in drive(job):
        pass


class _DeferredCancellation:
    """Keeps a cancellation back from the start of a write until its result is recorded."""

    def __init__(self) -> None:
        self.deferring = False
        self._error: asyncio.CancelledError | None = None

    async def wait(self, future: asyncio.Future[Any], timeout: float | None = None) -> bool:
        """Whether the future ended in time."""
        clock = asyncio.get_running_loop().time
        deadline = None if timeout is None else clock() + timeout
        while True:
            try:
                await asyncio.wait([future], timeout=deadline and max(deadline - clock(), 0))
                return future.done()
            except asyncio.CancelledError as error:
                if not self.deferring:
                    raise
                self._error = error

    def release(self) -> None:
        error, self._error, self.deferring = self._error, None, False
        if error:
            raise error


async def _meet(need: object, tasks: set[asyncio.Task[None]], cancellation: _DeferredCancellation) -> Any:
    match need:
        case Invoke():
            return await _invoke(need, cancellation)
        case Blocking(function):
            if not cancellation.deferring:
                return await asyncio.to_thread(function)
            await cancellation.wait(saving := asyncio.wrap_future(in_thread(function)))
            return saving.result()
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


async def _invoke(need: Invoke, cancellation: _DeferredCancellation) -> Any:
    cancellation.deferring |= need.write

    async def result_of(work: Any) -> Any:
        future = asyncio.wrap_future(work)
        try:
            if await cancellation.wait(future, need.timeout):
                return future.result()
            future.add_done_callback(lambda _: future.cancelled() or future.exception())  # or asyncio warns
            raise Abandoned(work)
        finally:
            if not need.write:  # passed on but not waited for, since a tool may ignore it
                future.cancel()

    is_async = inspect.iscoroutinefunction(need.function)
    result = need.function() if is_async else await result_of(in_thread(need.function))
    return await result_of(asyncio.create_task(awaited(result))) if inspect.isawaitable(result) else result
