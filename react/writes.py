"""See each write to its end: past its timeout, past the end of its run, and as another run would ask."""

import atexit
import contextlib
import logging
import os
import platform
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from react.events import Call, Completed, Started
from react.jobs import Job, Sleep
from react.run import Run

LEAST_WAIT = 2.0  # seconds
HUNG_AFTER = 10  # times its timeout
DEFAULT_TIMEOUT = 60.0
POLL = 0.01

log = logging.getLogger("react")
_HOST = f"{zlib.crc32(platform.node().encode()):08x}"


@dataclass(eq=False)
class Overdue:
    """A write that is still going on after the model was told of its timeout."""

    call: Call
    future: Any
    outcome: Callable[[Callable[[], Any]], Completed]
    hung_at: float
    recorded: threading.Event = field(default_factory=threading.Event)


_running: set[str] = set()
_overdue: dict[str, Overdue] = {}


@contextlib.contextmanager
def running(call: Call) -> Iterator[str]:
    """Gives the name of this process, for the record."""
    _running.add(call.id)
    try:
        yield f"{_HOST}:{os.getpid()}"
    finally:
        _running.discard(call.id)


def overrun(run: Run, call: Call, future: Any, outcome: Callable[[Callable[[], Any]], Completed]) -> None:
    hung_at = time.time() + max(HUNG_AFTER * _timeout(run, call), 2 * LEAST_WAIT)
    run.root.overdue[call.id] = _overdue[call.id] = Overdue(call, future, outcome, hung_at)


def wait(run: Run) -> Job[Call | None]:
    """Give the session's unfinished writes one more timeout to end. Returns one that has not."""
    root, began = run.root, time.monotonic()
    while True:
        yield from collect(run)
        call = next((s.call for s in root.unfinished.values() if _is_running(root, s)), None)
        # Another process's write is heard of only through the store, so there is nothing here to wait on.
        if call is None or not (call.id in _running or call.id in _overdue):
            return call
        left = _timeout(run, call) - (waited := time.monotonic() - began)
        if waited > LEAST_WAIT and min(left, run.seconds_left or left) <= 0:
            return call
        yield Sleep(POLL)


def collect(run: Run) -> Job[None]:
    """Record this run's overdue writes that have ended."""
    overdue = run.root.overdue
    for write in [write for write in overdue.values() if write.future.done()]:
        del overdue[write.call.id]
        try:
            if not write.future.cancelled():
                yield write.outcome(write.future.result)
        finally:
            forget(write)


def forget(write: Overdue) -> None:
    _overdue.pop(write.call.id, None)
    write.recorded.set()


def _timeout(run: Run, call: Call) -> float:
    tool = run.tools.get(call.tool)
    return (tool and tool.timeout) or run.settings.tool_timeout or DEFAULT_TIMEOUT


def _is_running(run: Run, started: Started) -> bool:
    host, _, pid = started.process.partition(":")
    if (host, pid) == (_HOST, str(os.getpid())):
        late = _overdue.get(started.call.id)
        return time.time() < late.hung_at if late else started.call.id in _running
    age, timeout = time.time() - started.at, _timeout(run, started.call)
    if host != _HOST or os.name != "posix":  # there is no telling whether the process lives
        return age < timeout
    try:
        os.kill(int(pid), 0)
    except (ProcessLookupError, ValueError):
        return False
    except PermissionError:
        pass
    return age < HUNG_AFTER * timeout


@atexit.register
def _finish_at_exit() -> None:
    """Tools run on daemon threads, which an exit would end halfway."""
    with contextlib.suppress(KeyboardInterrupt):
        for write in list(_overdue.values()):
            if isinstance(write.future, Future) and not write.future.done():
                log.warning("Waiting for %s to finish. Ctrl-C abandons it.", write.call.tool)
                write.recorded.wait(max(write.hung_at - time.time(), 0))


if hasattr(os, "register_at_fork"):  # the threads that run them do not survive a fork
    os.register_at_fork(after_in_child=_overdue.clear)
