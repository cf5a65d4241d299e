"""Where sessions are kept, and the URLs that name them. A URL may hold a password, so no message quotes it.

base      the `Store` protocol, and the store in this process
jsonl     events as lines of JSON, for the stores below
sql       transactions and session tables, for the next two
sqlite, postgres, redis

To add a store, add a module named for its URL's scheme, with a function `connect(url, expire, create)`.
"""

import re
from datetime import timedelta
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from react.errors import UsageError
from react.stores.base import MALFORMED_URL, InProcessStore, SessionInfo, Store
from react.stores.sql import Database

__all__ = ["InProcessStore", "SessionInfo", "Store", "open_database", "open_store"]

MAX_EXPIRY = 100 * 365 * 86400

_SCHEME = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)  # SQLAlchemy adds `+psycopg`
_SAME_MODULE = {"postgresql": "postgres", "rediss": "redis"}
_SQLITE_FILE = re.compile(r"(?:[a-z]:(?!//))?[^:@=]+\.(?:db|sqlite3?)", re.IGNORECASE)
_EXPIRY = re.compile(r"(?<=[?&])expire=([^&]*)&?")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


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
    url, in_url = _split_expiry("sqlite:///:memory:" if store is None else store)
    expire = in_url if expire is None else expire
    idle = None if expire is None else seconds(expire)
    module, url = _backend(url)
    if url == "sqlite:///:memory:":
        return InProcessStore(idle)
    opened: Store = module.connect(url, idle, create)
    return opened


def open_database(where: str | Path, create: bool = True) -> Database:
    """A SQL database, for tables other than sessions: a SQLite file's path, or a URL."""
    module, url = _backend(where if isinstance(where, str) and "://" in where else f"sqlite:///{where}")
    if not hasattr(module, "database"):
        raise UsageError("This needs a SQL database: sqlite:///FILE or postgresql://...")
    opened: Database = module.database(url, create)
    return opened


def _backend(url: str) -> tuple[ModuleType, str]:
    """The module that serves a URL, and the URL in the spelling that drivers know."""
    if _SQLITE_FILE.fullmatch(url := url.strip()):
        url = f"sqlite:///{url}"
    if found := _SCHEME.match(url):
        scheme, rest = found[1].lower(), url[found.end() :]
        if scheme != "sqlite" and re.search(
            r"[/?#].*@", rest
        ):  # a part of the password would pass for the host
            raise UsageError(MALFORMED_URL)
        name = f"{__name__}.{_SAME_MODULE.get(scheme, scheme)}"
        if find_spec(name) and hasattr(module := import_module(name), "connect"):
            return module, f"{scheme}://{rest}"
    raise UsageError(
        "A store's URL begins sqlite:/// (as in sqlite:///chats.db), postgresql://, redis:// or rediss://."
    )


def _split_expiry(url: str) -> tuple[str, str | None]:
    found = _EXPIRY.search(url := url.strip())
    return (_EXPIRY.sub("", url).rstrip("?&"), found[1]) if found else (url, None)


def seconds(duration: float | str | timedelta) -> float:
    if isinstance(duration, timedelta):
        duration = duration.total_seconds()
    elif isinstance(duration, str) and (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", duration)):
        duration = float(found[1]) * _UNITS[found[2]]
    if isinstance(duration, str | bool) or not 0 < duration <= MAX_EXPIRY:
        raise UsageError(
            "expire must be a time above 0 and up to 100 years, such as 90s, 15m, 12h, 30d or 2w."
        )
    return duration
