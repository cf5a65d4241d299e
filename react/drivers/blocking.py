"""Meet a job's needs with blocking I/O."""

import inspect
import logging
import signal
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
    ctrl_c = _DeferredInterrupt()

    def meet(need: object) -> Generator[Event, None, Any]:
        if isinstance(need, Invoke) and need.write:
            ctrl_c.defer()
        elif isinstance(need, Event):
            ctrl_c.release()
        return _meet(need)

    try:
        yield from serve(job, meet)
    finally:
        ctrl_c.release()


def finish(job: Job[None]) -> None:
    for _ in drive(job):
        pass


class _DeferredInterrupt:
    """Keeps one Ctrl-C back from the start of a write until its result is recorded. A second gets through."""

    def __init__(self) -> None:
        self._handler: Any = None
        self._pressed = False

    def defer(self) -> None:
        main = threading.current_thread() is threading.main_thread()
        if main and self._handler is None and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._note)

    def release(self) -> None:
        handler, pressed, self._handler, self._pressed = self._handler, self._pressed, None, False
        if handler:
            signal.signal(signal.SIGINT, handler)
            if pressed:
                handler(signal.SIGINT, None)

    def _note(self, *_: object) -> None:
        if self._pressed:
            self.release()
        else:
            self._pressed = True
            logging.getLogger("react").warning("Finishing the call that has begun. Ctrl-C again abandons it.")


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
        result = _wait(in_thread(need.function), need)
    return _wait(on_private_loop(result), need) if inspect.isawaitable(result) else result


def _wait(future: Future[Any], need: Invoke) -> Any:
    try:
        # This waits without raising, so a tool's own TimeoutError is not taken for ours.
        future.exception(need.timeout and min(need.timeout, threading.TIMEOUT_MAX))
    except TimeoutError:
        raise Abandoned(future) from None
    finally:
        if not need.write:
            future.cancel()
    return future.result()
