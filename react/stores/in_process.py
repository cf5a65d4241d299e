"""Sessions that last as long as the process."""

import threading
from collections.abc import Sequence

from react.errors import SessionBusy
from react.events import Event
from react.stores.base import SessionInfo


class InProcessStore:
    def __init__(self) -> None:
        self._sessions: dict[str, list[Event]] = {}
        self._lock = threading.Lock()

    def append(self, session: str, position: int, events: Sequence[Event]) -> None:
        with self._lock:
            if len(self._sessions.get(session, ())) != position:
                raise SessionBusy(f"Another run wrote to the session {session!r} first. Try again.")
            self._sessions.setdefault(session, []).extend(events)

    def read(self, session: str, last: int | None = None) -> tuple[int, list[Event]]:
        with self._lock:
            events = self._sessions.get(session, [])
            start = 0 if last is None else max(len(events) - last, 0)
            return start, events[start:]

    def sessions(self) -> list[SessionInfo]:
        with self._lock:
            found = [SessionInfo(name, len(events), events[-1].at) for name, events in self._sessions.items()]
        return sorted(found, key=lambda info: info.updated, reverse=True)

    def delete(self, session: str) -> bool:
        with self._lock:
            return self._sessions.pop(session, None) is not None
