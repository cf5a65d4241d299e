"""Daemon threads for tools, so that a call that hangs can be abandoned and never holds up exit.

The standard thread pool joins its workers at exit, which is why it is not used.
"""

import asyncio
import contextvars
import functools
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

MAX_IDLE = 32

_Inbox = queue.SimpleQueue[Callable[[], Callable[[], None]]]
_idle: list[_Inbox] = []


def in_thread(function: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def call() -> Callable[[], None]:
        try:
            return functools.partial(future.set_result, context.run(called, function))
        except BaseException as error:
            return functools.partial(future.set_exception, error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="react-tool", daemon=True).start()
    inbox.put(call)
    return future


def _work(inbox: _Inbox) -> None:
    wanted = True
    while wanted:
        report = inbox.get()()
        if wanted := len(_idle) < MAX_IDLE:
            _idle.append(inbox)  # before the caller wakes, so that its next call finds this thread
        report()
        del report


def on_private_loop(awaitable: Awaitable[Any]) -> Future[Any]:
    """All blocking runs share one event loop, so an async tool can keep its connections."""
    with _starting:
        loop = _private_loop(getattr(_thread, "depth", 0) + 1)
    return asyncio.run_coroutine_threadsafe(awaited(awaitable), loop)


def called(function: Callable[[], Any]) -> Any:
    """These are only a tool's failures, but as themselves they would end the program, a job or a task."""
    try:
        return function()
    except (SystemExit, StopIteration, asyncio.CancelledError) as error:
        raise RuntimeError(repr(error)) from error


async def awaited(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise  # we asked for it
        raise RuntimeError(repr(error)) from error


_starting = threading.Lock()
_thread = threading.local()


@functools.cache
def _private_loop(depth: int) -> asyncio.AbstractEventLoop:
    """An async tool that calls `run` blocks its own loop, so that run's tools get the next one."""
    loop = asyncio.new_event_loop()
    loop.call_soon(setattr, _thread, "depth", depth)
    threading.Thread(target=loop.run_forever, name="react-async-tools", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_private_loop.cache_clear)
