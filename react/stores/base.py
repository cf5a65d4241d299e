"""What the engine asks of a session store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from react.errors import SessionBusy, UsageError
from react.events import Event

MAX_NAME = 200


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
