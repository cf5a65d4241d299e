"""Log a line for each run, model call and tool call: its time and tokens, and none of its content."""

import logging
import time
from typing import Any

from react.events import Usage
from react.jobs import Job
from react.needs import CallModel, CallTool, RunAgent
from react.run import Middleware
from react.steps.approval import Suspended


def log_calls(logger: logging.Logger | None = None, level: int = logging.INFO) -> Middleware:
    """Lines go to the logger `react`; those of failures as warnings. `record.react` holds the same fields."""
    target = logger or logging.getLogger("react")

    def log(need: RunAgent | CallModel | CallTool) -> Job[Any]:
        began, fields = time.perf_counter(), _subject(need)
        outcome: dict[str, Any] = {"error": "cancelled"}
        try:
            result = yield need
            outcome = _outcome(need, result)
            return result
        except Exception as error:
            outcome = (
                {"stop": "approval"} if isinstance(error, Suspended) else {"error": type(error).__name__}
            )
            raise
        finally:
            fields |= {"seconds": round(time.perf_counter() - began, 3), **outcome}
            line = " ".join(f"{name}={value!r}" for name, value in fields.items())
            target.log(
                max(level, logging.WARNING) if "error" in outcome else level, line, extra={"react": fields}
            )

    return log


def _subject(need: RunAgent | CallModel | CallTool) -> dict[str, Any]:
    session = {"session": need.run.session} if need.run.session else {}
    match need:
        case CallModel():
            return {"kind": "model", "name": need.model.name, "purpose": need.purpose, **session}
        case CallTool():
            return {"kind": "tool", "name": need.tool.name, "call": need.call.id, **session}
    return {"kind": "run", **session}


def _outcome(need: RunAgent | CallModel | CallTool, result: Any) -> dict[str, Any]:
    match need:
        case CallModel():
            return _spent(result.usage or Usage())
        case RunAgent(run=run):
            return {"stop": result.stop, "steps": run.steps, **_spent(run.usage)}
    return {}


def _spent(usage: Usage) -> dict[str, Any]:
    tokens = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    return tokens if usage.cost is None else {**tokens, "cost": round(usage.cost, 8)}
