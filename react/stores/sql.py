"""Sessions in SQLite or PostgreSQL: a row for each event, and one for the session that writers race for."""

import time
from collections.abc import Sequence
from pathlib import Path

from react.errors import UsageError
from react.stores.base import SessionInfo, checked_name, conflict
from react.stores.database import Database
from react.stores.lines import LineStore
from react.stores.sqlite import Sqlite
from react.stores.urls import normalised, sqlite_path

SCHEMA = (
    """CREATE TABLE react_sessions (
    name TEXT PRIMARY KEY,
    length BIGINT NOT NULL,
    updated DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
)""",
    "CREATE INDEX react_sessions_expires ON react_sessions (expires) WHERE expires IS NOT NULL",
    """CREATE TABLE react_events (
    session TEXT NOT NULL REFERENCES react_sessions ON DELETE CASCADE,
    position BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (session, position)
)""",
)
_LIVE = "name = ? AND (expires IS NULL OR expires > ?)"
_BEGIN = (
    "INSERT INTO react_sessions (length, updated, expires, name) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
)
_EXTEND = f"""UPDATE react_sessions SET length = ?, updated = ?, expires = ?
    WHERE {_LIVE} AND length = ? AND updated = coalesce(?, updated)"""
_LENGTH = f"SELECT length FROM react_sessions WHERE {_LIVE}"
_READ = "SELECT event FROM react_events WHERE session = ? AND position BETWEEN ? AND ? ORDER BY position"


def open_database(where: str | Path, create: bool = True) -> Database:
    """A SQLite file's path, or a URL."""
    if isinstance(where, Path) or "://" not in where:
        return Sqlite(where, create)
    url = normalised(where)
    if url.startswith("sqlite"):
        return Sqlite(sqlite_path(url), create)
    if not url.startswith("postgres"):
        raise UsageError("This needs a SQL database: sqlite:///FILE or postgresql://...")
    from react.stores.postgres import Postgres

    return Postgres(url, create)


class SqlStore(LineStore):
    def __init__(self, database: Database, expire: float | None = None) -> None:
        self._database, self._expire = database, expire
        database.prepare("sessions", SCHEMA)

    def append_lines(
        self, session: str, position: int, lines: Sequence[str], after: float | None, updated: float
    ) -> None:
        if position == 0:
            self._sweep()  # this name may be that of an expired session
        now = time.time()
        row = (position + len(lines), updated, self._expire and now + self._expire, session)
        with self._database.transaction("write") as execute:
            claim = execute(_EXTEND, *row, now, position, after) if position else execute(_BEGIN, *row)
            if claim.rowcount:
                for number, line in enumerate(lines, position):
                    execute("INSERT INTO react_events VALUES (?, ?, ?)", session, number, line)
                return
            rival = execute(_LENGTH, session, now).fetchall()
        raise conflict(session, bool(rival))

    def read_lines(self, session: str, last: int | None) -> tuple[int, list[str]]:
        with self._database.transaction("read") as execute:
            # Not one query: with a bound that it cannot see, PostgreSQL may scan the whole table.
            (length,) = execute(_LENGTH, session, time.time()).fetchone() or (0,)
            start = 0 if last is None else max(length - last, 0)
            return start, [line for (line,) in execute(_READ, session, start, length - 1)]

    def sessions(self) -> list[SessionInfo]:
        self._sweep()
        with self._database.transaction("read") as execute:
            rows = execute("SELECT name, length, updated FROM react_sessions ORDER BY updated DESC")
            return [SessionInfo(*row) for row in rows]

    def delete(self, session: str) -> bool:
        self._sweep()
        with self._database.transaction("write") as execute:
            return bool(execute("DELETE FROM react_sessions WHERE name = ?", checked_name(session)).rowcount)

    def _sweep(self) -> None:
        with self._database.transaction("exclusive") as execute:  # two sweeps could deadlock
            execute("DELETE FROM react_sessions WHERE expires <= ?", time.time())
