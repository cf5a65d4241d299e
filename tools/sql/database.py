"""What the SQL tools ask of a database."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

MAX_CELL = 300


@dataclass(frozen=True)
class Table:
    """A table or view. Names are spelled as a query must spell them, in quotes where those are needed."""

    name: str
    columns: dict[str, str]
    """The type of each column."""
    keys: list[str] = field(default_factory=list)
    """Primary and foreign keys, as SQL."""


class QueryFailed(Exception):
    """The database refused a query, for the reason in the message."""


class UnknownName(QueryFailed):
    """The query names a table or column that is not there, or a column that is there twice."""


class NotARead(QueryFailed):
    """The statement would do more than read."""


class TooSlow(QueryFailed):
    """The query was stopped at the time limit."""


class Database(Protocol):
    """Each call has a connection of its own, so calls can overlap and none leaves anything behind."""

    dialect: str

    def tables(self) -> list[Table]: ...

    def read(self, query: str, limit: int) -> tuple[list[str], list[Sequence[object]]]:
        """The column names and the first `limit` rows, with text cut one character past `MAX_CELL`."""
        ...
