"""Where sessions are kept."""

from react.errors import UsageError
from react.stores.base import SessionInfo, Store
from react.stores.in_process import InProcessStore

__all__ = ["InProcessStore", "SessionInfo", "Store", "open_store"]


def open_store(store: Store | str | None) -> Store:
    if isinstance(store, str):
        raise UsageError("A store must be an object.")
    return InProcessStore() if store is None else store
