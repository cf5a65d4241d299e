"""What the engine asks of a session store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from react.events import Event


@dataclass(frozen=True, slots=True)
class SessionInfo:
    name: str
    length: int
    updated: float


@runtime_checkable
class Store(Protocol):
    """An append-only list of events for each session. Any method may be called from any thread."""

    def append(self, session: str, position: int, events: Sequence[Event]) -> None:
        """Add all of `events` or none. Raise `SessionBusy` unless the session has `position` events."""

    def read(self, session: str, last: int | None = None) -> tuple[int, list[Event]]:
        """The newest `last` events (or all), oldest first, and the position of the first of them."""

    def sessions(self) -> list[SessionInfo]:
        """Newest first."""

    def delete(self, session: str) -> bool:
        """Whether there was such a session."""
