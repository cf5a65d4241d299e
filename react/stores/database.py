"""Transactions on SQLite or PostgreSQL, from any thread. Sessions, cached replies and facts all use them."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Literal

from react.errors import StoreError, UsageError

Mode = Literal["read", "write", "exclusive"]
"""A read sees one moment's data. No two exclusive transactions overlap."""
Execute = Callable[..., Any]
"""Takes a statement and a value for each `?` in it, and returns a cursor."""

LAYOUT = 1
"""The version of the tables. Each event has a format of its own."""


class Database(ABC):
    driver_error: ClassVar[type[Exception]]
    placeholder: ClassVar[str]
    begin: ClassVar[Mapping[Mode, str]]
    find_table: ClassVar[str]
    max_connections: ClassVar[int]

    def __init__(self, name: str, create: bool) -> None:
        self.name, self._create = name, create
        self._idle: list[Any] = []
        self._slots = threading.Semaphore(self.max_connections)
        weakref.finalize(self, _close_all, self._idle)
        _databases.add(self)

    @abstractmethod
    def connect(self) -> Any:
        """A connection that begins no transaction by itself."""

    def prepare(self, part: str, schema: Sequence[str]) -> None:
        """Create a part's tables on first use. After that, no right to create anything is needed."""
        with self.transaction("exclusive") as execute:
            if not (self._create or execute(self.find_table, f"react_{part}").fetchall()):
                raise UsageError(f"{self.name} holds no {part} of text-react.")
            if not execute(self.find_table, "react_layouts").fetchall():
                execute("CREATE TABLE react_layouts (part TEXT PRIMARY KEY, version INTEGER NOT NULL)")
            found = execute("SELECT version FROM react_layouts WHERE part = ?", part).fetchone()
            if found is None:
                for statement in schema:
                    execute(statement)
                execute("INSERT INTO react_layouts VALUES (?, ?)", part, LAYOUT)
            elif found[0] != LAYOUT:
                raise StoreError(
                    f"{self.name} holds {part} in format {found[0]}, and this release reads {LAYOUT}. "
                    "Upgrade text-react."
                )

    @contextmanager
    def transaction(self, mode: Mode) -> Iterator[Execute]:
        try:
            with self._slots:
                connection = self._begun(mode)
                try:
                    yield lambda sql, *values: connection.execute(sql.replace("?", self.placeholder), values)
                    connection.execute("COMMIT")
                except BaseException:
                    connection.close()  # which rolls back, whatever state it is in
                    raise
                self._idle.append(connection)
        except self.driver_error as error:
            reason = " ".join(str(error).partition("\n")[0].split())
            raise StoreError(f"{self.name} cannot be used: {reason}") from None

    def _begun(self, mode: Mode) -> Any:
        """An idle connection may have been dropped. That shows here, where trying another is still safe."""
        while True:
            try:
                connection, reused = self._idle.pop(), True
            except IndexError:
                connection, reused = self.connect(), False
            try:
                connection.execute(self.begin[mode])
                return connection
            except self.driver_error:
                connection.close()
                if not reused:
                    raise


def _close_all(connections: list[Any]) -> None:
    with suppress(IndexError):  # another thread may take the last one
        while True:
            connections.pop().close()


def _before_fork() -> None:
    for database in list(_databases):
        _close_all(database._idle)


def _after_fork() -> None:
    for database in _databases:
        database._idle.clear()
        database._slots = threading.Semaphore(database.max_connections)


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # a connection that two processes share loses data
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
