"""Sessions that last as long as the process."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from react.events import Event
from react.stores.base import SessionInfo, checked_name, conflict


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
