"""Where sessions are kept.

base        what the engine asks of a store
in_process  the default store
sql         a store in a `database`, which is `sqlite` or `postgres`
redis       a store in Redis
lines       events as those two keep them
urls        reads the URL that names a store
"""

from datetime import timedelta
from pathlib import Path

from react.errors import UsageError
from react.stores.base import SessionInfo, Store
from react.stores.in_process import InProcessStore
from react.stores.urls import normalised, seconds, split_expiry

__all__ = ["InProcessStore", "SessionInfo", "Store", "open_store"]


def open_store(
    store: Store | str | Path | None = None,
    *,
    expire: float | str | timedelta | None = None,
    create: bool = True,
) -> Store:
    """Open `sqlite:///FILE`, `postgresql://...` or `redis://...`; with no URL, a store in this process.

    A session that nobody writes to for `expire` (seconds, or as in "30d") is deleted. A URL may say the same
    with `?expire=30d`. Without `create`, a database that holds no sessions is refused and left as it is.
    """
    if isinstance(store, Store) and expire is None:
        return store
    if isinstance(store, Path):
        store = f"sqlite:///{store}"
    if not isinstance(store, str | None):
        raise UsageError(
            f"Name the store with a URL such as sqlite:///chats.db, not a {type(store).__name__}."
        )
    url, in_url = split_expiry(normalised("sqlite:///:memory:" if store is None else store))
    expire = in_url if expire is None else expire
    idle = None if expire is None else seconds(expire)
    if url == "sqlite:///:memory:":
        return InProcessStore(idle)
    if url.startswith("redis"):
        from react.stores.redis import RedisStore

        return RedisStore(url, idle)
    from react.stores.sql import SqlStore, open_database

    return SqlStore(open_database(url, create), idle)
