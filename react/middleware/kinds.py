"""Write middleware for one kind of need."""

import functools
from collections.abc import Callable
from typing import Any

from react.errors import UsageError
from react.jobs import Job, pass_on
from react.needs import CallModel, CallTool, Need, RunAgent
from react.run import Middleware


def only(kind: type[Need]) -> Callable[[Callable[[Need], Job[Any]]], Middleware]:
    """Decorate a generator function, so that it gets needs of this kind and the others pass it by."""
    if kind not in (RunAgent, CallModel, CallTool):
        raise UsageError("Write @only(RunAgent), @only(CallModel) or @only(CallTool).")

    def decorate(function: Callable[[Need], Job[Any]]) -> Middleware:
        @functools.wraps(function)
        def middleware(need: object) -> Job[Any]:
            return function(need) if isinstance(need, kind) else pass_on(need)

        return middleware

    return decorate
