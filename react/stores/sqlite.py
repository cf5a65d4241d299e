"""A SQLite file that several processes may use at once."""

import re
import sqlite3
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar

from react.errors import StoreError, UsageError
from react.stores.sql import Database, Mode, SqlStore

BUSY_TIMEOUT = 30  # seconds to wait for another writer

_creating = threading.Lock()  # closing a file would drop the locks that another thread has just taken on it


def connect(url: str, expire: float | None, create: bool) -> SqlStore:
    return SqlStore(database(url, create), expire)


def database(url: str, create: bool) -> Database:
    if not (found := re.fullmatch(r"sqlite:///([^\0]+)", url)) or re.search(r"\?\w+=", url):
        raise UsageError(
            "Write sqlite:///relative.db or sqlite:////absolute.db. A store's only option is ?expire=."
        )
    return Sqlite(found[1], create)


class Sqlite(Database):
    driver_error = sqlite3.Error
    placeholder = "?"
    begin: ClassVar[Mapping[Mode, str]] = {
        "read": "BEGIN",
        "write": "BEGIN IMMEDIATE",
        "exclusive": "BEGIN IMMEDIATE",
    }
    find_table = "SELECT 1 FROM sqlite_master WHERE name = ?"
    max_connections = 1  # threads that queue here are served sooner than by SQLite's own polling

    def __init__(self, path: str | Path, create: bool = True) -> None:
        if str(path) == ":memory:":
            raise UsageError("Name a file: a database in memory would last for one connection.")
        self._path = Path(path).expanduser().resolve()
        if not (create or self._path.exists()):
            raise UsageError(f"There is no file {self._path}.")
        super().__init__(str(self._path), create)

    def connect(self) -> sqlite3.Connection:
        try:
            with _creating, suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)  # SQLite gives its side files the same mode
        except OSError as error:
            reason = error.strerror if self._path.parent.exists() else "its folder does not exist"
            raise StoreError(f"{self.name} cannot be created: {reason}.") from error
        connection = sqlite3.connect(
            self._path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        try:
            if self._create:  # the switch is for good, so a file that may not be ours is spared it
                _use_write_ahead_log(connection)
            for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def purge(self) -> None:
        """`secure_delete` blanks the pages, but their older copies stay in the write-ahead log."""
        try:
            with self._slots, closing(self.connect()) as connection:
                deadline = time.monotonic() + BUSY_TIMEOUT
                while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > deadline:
                        raise sqlite3.OperationalError("another program is reading it")
                    time.sleep(0.01)  # SQLite waits for readers and writers, but not for another checkpoint
        except sqlite3.Error as error:
            raise StoreError(
                f"Deleted, but a copy is left in {self.name}-wal: {error}. Delete again."
            ) from None


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """When two processes switch a new file at once, SQLite fails one of them without waiting."""
    deadline = time.monotonic() + BUSY_TIMEOUT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
