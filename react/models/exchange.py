"""One HTTP request as data. The I/O-free code yields it, and `transport` fills in what came back.

Servers send JSON of any shape, so `load`, `dig`, `items` and `count` read it without ever raising.
"""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from react.errors import OutOfTime
from react.models.base import Chunk
from react.models.providers import Address

MAX_BYTES = 64 * 2**20


@dataclass(slots=True)
class Exchange:
    address: Address
    url: str = field(repr=False)
    body: dict[str, Any] | None = None
    """None makes it a GET."""
    deadline: float | None = None
    timeout: float = 600.0
    """The longest wait for the next part of the answer."""
    retries: int = 0

    status: int = 0
    failure: Literal["", "unreachable", "silent", "broken", "late"] = ""
    detail: str = ""
    """The network's own words for the failure."""
    finished: bool = False
    """Nothing more is worth reading."""
    received: bytearray = field(default_factory=bytearray, repr=False)

    def feed(self, data: bytes) -> Chunk | None:
        """Take the next bytes of a successful response."""
        self.received += data
        self.finished = len(self.received) > MAX_BYTES
        return None

    def json(self) -> Any:
        return load(self.received.decode("utf-8-sig", "replace"))


@dataclass(frozen=True, slots=True)
class Pause:
    seconds: float


_decode = json.JSONDecoder(strict=False).decode


def load(text: str) -> Any:
    """The JSON value, or None."""
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """Follow a path through JSON of any shape; None where it leads nowhere."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def count(value: Any) -> int:
    """The value if it is a whole number above 0, and otherwise 0."""
    return value if type(value) is int and value > 0 else 0


def check_deadline(deadline: float | None, needed: float = 0.0) -> None:
    if deadline is not None and time.monotonic() + needed >= deadline:
        raise OutOfTime("The time ran out before the model replied.")
