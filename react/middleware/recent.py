"""The memory behind the caches."""

import math
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

from react.errors import UsageError

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """The `size` values that were used last, each for at most `ttl` seconds."""

    def __init__(self, size: int, ttl: float = math.inf) -> None:
        if not (size > 0 and ttl > 0):
            raise UsageError("A cache's size and ttl must be more than 0.")
        self._size, self._ttl = size, ttl
        self._entries: OrderedDict[Hashable, tuple[float, Value]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            if key not in self._entries or self._entries[key][0] <= time.monotonic():
                return None
            self._entries.move_to_end(key)
            return self._entries[key][1]

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._entries[key] = time.monotonic() + self._ttl, value
            self._entries.move_to_end(key)
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
