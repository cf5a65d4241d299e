"""Hang up on blocking reads at their deadline. A socket's own timeout starts again with every byte."""

import os
import socket
import threading
import time
from contextlib import suppress

import httpx2

TICK = 0.02
IDLE_TICKS = 50  # after which the thread ends

_deadlines: dict[httpx2.Response, float] = {}
_lock = threading.Lock()
_thread: threading.Thread | None = None


def watch(response: httpx2.Response, deadline: float | None) -> None:
    """Until the response is closed. One thread serves all, since starting one costs a third of a request."""
    global _thread
    if deadline is None:
        return
    with _lock:
        _deadlines[response] = deadline
        if _thread is None:
            _thread = threading.Thread(target=_patrol, name="react-deadlines", daemon=True)
            _thread.start()


def _patrol() -> None:
    global _thread
    idle = 0
    while True:
        time.sleep(TICK)
        with _lock:
            idle = 0 if _deadlines else idle + 1
            if idle > IDLE_TICKS:
                _thread = None
                return
            for response, deadline in list(_deadlines.items()):
                if response.is_closed or deadline <= time.monotonic():
                    del _deadlines[response]
                    _hang_up(response)


def _forget() -> None:
    global _lock, _thread
    _lock, _thread = threading.Lock(), None
    _deadlines.clear()


if hasattr(os, "register_at_fork"):  # a child has neither the thread nor a right to these sockets
    os.register_at_fork(after_in_child=_forget)


def _hang_up(response: httpx2.Response) -> None:
    if not response.is_closed:  # or its connection may be serving another request
        with suppress(OSError):
            response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
