"""What the engine asks of a session store, and the default one, which lasts as long as the process."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from react.errors import SessionBusy, UsageError
from react.events import Event

MAX_NAME = 200
MALFORMED_URL = (
    "The store's URL is malformed. Check its options, and percent-encode any @ % / ? # in its password."
)


@dataclass(frozen=True, slots=True)
class SessionInfo:
    name: str
    length: int
    updated: float
    """The `at` of its newest event."""


@runtime_checkable
class Store(Protocol):
    """An append-only list of events for each session. Any method may be called from any thread."""

    def append(
        self, session: str, position: int, events: Sequence[Event], after: float | None = None
    ) -> None:
        """Add all of `events` or none. Raise `SessionBusy` unless the session has `position` events.

        `after` is the `at` that the newest of those must have. It tells a session from one that was deleted,
        begun again and has grown to the same length.
        """

    def read(self, session: str, last: int | None = None) -> tuple[int, list[Event]]:
        """The newest `last` events (or all), oldest first, and the position of the first of them."""

    def sessions(self) -> list[SessionInfo]:
        """Newest first."""

    def delete(self, session: str) -> bool:
        """Whether there was such a session."""


def checked_name(session: str) -> str:
    if not (isinstance(session, str) and session.isprintable() and 0 < len(session) <= MAX_NAME):
        raise UsageError(f"A session's name is 1 to {MAX_NAME} printable characters: {session!r:.60}")
    return session


def conflict(session: str, exists: bool) -> SessionBusy:
    if exists:
        return SessionBusy(f"Another run wrote to the session {session!r} first. Try again.")
    return SessionBusy(f"The session {session!r} was deleted or has expired. Ask again to begin a new one.")


class InProcessStore:
    def __init__(self, expire: float | None = None) -> None:
        self._expire = expire
        self._sessions: dict[str, list[Event]] = {}
        self._deadlines: OrderedDict[str, float] = OrderedDict()  # soonest first
        self._lock = threading.Lock()

    def append(
        self, session: str, position: int, events: Sequence[Event], after: float | None = None
    ) -> None:
        if not events:
            return
        with self._live() as sessions:
            stored = sessions.get(checked_name(session), [])
            if len(stored) != position or (stored and after not in (None, stored[-1].at)):
                raise conflict(session, bool(stored))
            sessions.setdefault(session, stored).extend(events)
            if self._expire is not None:
                self._deadlines[session] = time.time() + self._expire
                self._deadlines.move_to_end(session)

    def read(self, session: str, last: int | None = None) -> tuple[int, list[Event]]:
        with self._live() as sessions:
            events = sessions.get(checked_name(session), [])
            start = 0 if last is None else max(len(events) - last, 0)
            return start, events[start:]

    def sessions(self) -> list[SessionInfo]:
        with self._live() as sessions:
            found = [SessionInfo(name, len(events), events[-1].at) for name, events in sessions.items()]
        return sorted(found, key=lambda info: info.updated, reverse=True)

    def delete(self, session: str) -> bool:
        with self._live() as sessions:
            return sessions.pop(checked_name(session), None) is not None

    @contextmanager
    def _live(self) -> Iterator[dict[str, list[Event]]]:
        with self._lock:
            while self._deadlines and next(iter(self._deadlines.values())) <= time.time():
                self._sessions.pop(self._deadlines.popitem(last=False)[0], None)
            yield self._sessions
