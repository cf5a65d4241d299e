"""Reuse a model's reply when the same model gets the same request."""

import functools
import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

from pydantic import TypeAdapter

from react.errors import UsageError
from react.events import Usage
from react.jobs import Blocking, Job
from react.middleware.kinds import only
from react.middleware.recent import Recent
from react.models.base import Reply
from react.needs import CallModel
from react.run import Middleware
from react.stores import open_database


@dataclass(frozen=True, slots=True)
class CachedReply:
    """A reply as it first came, with its `usage`, and how long it took."""

    reply: Reply
    seconds: float


def cache_replies(
    where: str | Path | None = None,
    *,
    size: int = 1000,
    on_hit: Callable[[CachedReply], object] | None = None,
) -> Middleware:
    """A reused reply costs the run no tokens. This must come last in the list of middleware.

    Args:
        where: A SQLite file or a database URL, which keeps every reply. By default they are kept in memory.
        size: How many replies memory keeps.
        on_hit: Is told what each reused reply cost when it was made.
    """
    shelf = Recent[CachedReply](size) if where is None else _Table(where)

    @only(CallModel)
    def cache(need: CallModel) -> Job[Reply]:
        if cache in need.run.middleware[:-1]:
            raise UsageError(
                "Put cache_replies last in the middleware: it must see the request that is sent."
            )
        key = _key(need)
        hit: CachedReply | None = yield Blocking(functools.partial(shelf.get, key))
        if hit:
            if on_hit:
                on_hit(hit)
            return replace(hit.reply, usage=Usage())
        began = time.perf_counter()
        reply: Reply = yield need
        # An empty reply, or a fallback's, comes of a passing fault.
        if reply.text.strip() and not reply.model:
            yield Blocking(functools.partial(shelf.put, key, CachedReply(reply, time.perf_counter() - began)))
        return reply

    return cache


def _key(need: CallModel) -> str:
    if not isinstance(identity := getattr(need.model, "identity", None), str):
        raise UsageError(
            f"To cache the replies of {need.model.name}, give the model an `identity`: "
            "a string that changes with all that shapes its replies."
        )
    # Not `asdict`, which would copy the whole history at each step.
    request = {field.name: getattr(need.request, field.name) for field in fields(need.request)}
    request |= {"stream": False, "deadline": None}  # neither changes what is said
    request["prefill"] = need.request.prefill is not None
    return hashlib.sha256(json.dumps([identity, request], sort_keys=True).encode()).hexdigest()


class _Table:
    def __init__(self, where: str | Path) -> None:
        self._adapter = TypeAdapter(CachedReply)
        self._database = open_database(where)
        self._database.prepare("replies", ["CREATE TABLE react_replies (key TEXT PRIMARY KEY, reply TEXT)"])

    def get(self, key: str) -> CachedReply | None:
        with self._database.transaction("read") as execute:
            rows = execute("SELECT reply FROM react_replies WHERE key = ?", key).fetchall()
        try:
            return self._adapter.validate_python(json.loads(rows[0][0])) if rows else None
        except ValueError:  # damaged, so it is asked for again and replaced
            return None

    def put(self, key: str, cached: CachedReply) -> None:
        with self._database.transaction("write") as execute:
            execute(
                "INSERT INTO react_replies VALUES (?, ?) "
                "ON CONFLICT (key) DO UPDATE SET reply = excluded.reply",
                key,
                json.dumps(asdict(cached)),
            )
