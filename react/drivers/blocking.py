"""Meet a job's needs with blocking I/O."""

import inspect
import threading
import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from react.drivers.threads import called, in_thread, on_private_loop
from react.events import Event
from react.jobs import Abandoned, Blocking, Complete, Invoke, Job, Join, Sleep, Spawn, serve


def drive(job: Job[None]) -> Generator[Event, None, None]:
    """Run a job to its end, yielding its events."""
    return serve(job, _meet)


def finish(job: Job[None]) -> None:
    for _ in drive(job):
        pass


def _meet(need: object) -> Generator[Event, None, Any]:
    match need:
        case Event():
            yield need
        case Complete(model, request, listener):
            with closing(model.complete(request)) as pieces:
                for piece in pieces:
                    yield from listener.hear(piece)
                    if listener.has_enough:
                        break
        case Invoke():
            return _invoke(need)
        case Blocking(function):
            return function()
        case Sleep(seconds):
            time.sleep(seconds)
        case Spawn(job):
            return in_thread(lambda: finish(job))
        case Join(task):
            task.result()
        case _:
            raise TypeError(f"A job may yield only needs and events, not {need!r}.")


def _invoke(need: Invoke) -> Any:
    if need.timeout is None or inspect.iscoroutinefunction(need.function):
        result = called(need.function)
    else:
        result = _wait(in_thread(need.function), need.timeout)
    return _wait(on_private_loop(result), need.timeout) if inspect.isawaitable(result) else result


def _wait(future: Future[Any], timeout: float | None) -> Any:
    try:
        # This waits without raising, so a tool's own TimeoutError is not taken for ours.
        future.exception(timeout and min(timeout, threading.TIMEOUT_MAX))
    except TimeoutError:
        raise Abandoned from None
    finally:
        future.cancel()
    return future.result()
