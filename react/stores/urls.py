"""Read a store's URL. It may hold a password, so no message quotes it."""

import re
from datetime import timedelta

from react.errors import UsageError

MALFORMED = (
    "The store's URL is malformed. Check its options, and percent-encode any @ % / ? # in its password."
)
MAX_EXPIRY = 100 * 365 * 86400

_SCHEME = re.compile(r"(sqlite|postgres|rediss?)(?:(?<=postgres)ql)?(?:\+\w+)?://", re.IGNORECASE)
_SQLITE_FILE = re.compile(r"(?:[a-z]:(?!//))?[^:@=]+\.(?:db|sqlite3?)(?:\?expire=\w*)?", re.IGNORECASE)
_EXPIRY = re.compile(r"(?<=[?&])expire=([^&]*)&?")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def normalised(url: str) -> str:
    """With one spelling for each scheme, so that SQLAlchemy's `postgresql+psycopg://` is read too."""
    if _SQLITE_FILE.fullmatch(url := url.strip()):
        return f"sqlite:///{url}"
    if not (found := _SCHEME.match(url)):
        raise UsageError(
            "A store's URL begins sqlite:/// (as in sqlite:///chats.db), postgresql://, redis:// or rediss://."
        )
    scheme, rest = found[1].lower(), url[found.end() :]
    if scheme != "sqlite" and re.search(r"[/?#].*@", rest):  # a part of the password would pass for the host
        raise UsageError(MALFORMED)
    return f"{scheme}://{rest}"


def sqlite_path(url: str) -> str:
    if not (found := re.fullmatch(r"sqlite:///([^\0]+)", url)) or re.search(r"\?\w+=", url):
        raise UsageError(
            "Write sqlite:///relative.db or sqlite:////absolute.db. A store's only option is ?expire=."
        )
    return found[1]


def split_expiry(url: str) -> tuple[str, str | None]:
    found = _EXPIRY.search(url)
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
