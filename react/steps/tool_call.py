"""One call to a tool: through the middleware, within its timeout, and into words for the model."""

import copy
import functools
import inspect
import time
from abc import ABC, abstractmethod
from typing import Any

from pydantic import ValidationError

from react.errors import StoreError, ToolError
from react.events import Call, Observed, Status
from react.jobs import Abandoned, Invoke, Job
from react.needs import CallTool, through
from react.prompting.templates import current_templates
from react.run import Run
from react.schema.signature import signature
from react.steps.typed import problems
from react.text.escaping import encodable, without_secrets
from react.text.tokens import head
from react.tool import Tool, as_text, read_out


class Delegate(ABC):
    """A tool's function that is a job of its own, as a sub-agent is."""

    @abstractmethod
    def __call__(self, need: CallTool) -> Job[Any]: ...


class Suspended(Exception):
    """A call, here or in a sub-agent, waits for approval. The loop turns this into the stop `"approval"`."""


class BadArguments(ToolError):
    """They fit the schema, but not the tool's own validators."""


def call_tool(run: Run, tool: Tool, call: Call) -> Job[Observed]:
    """Whatever the tool does, the result is an observation."""
    began = time.perf_counter()
    status: Status = "ok"
    try:
        text = as_text((yield from through(run.middleware, CallTool(tool, call, run), _perform)))
    except (Suspended, StoreError):
        raise
    except Abandoned:
        seconds = time.perf_counter() - began
        status, text = "timeout", run.templates.render("timeout", tool=tool, seconds=seconds)
    except Exception as error:
        status, text = "error", _explained(run, tool, error)
    if text.strip() in ("", "[]", "{}"):
        text = run.templates.empty_result
    if call.id in run.edited:
        text = run.templates.render("edited", args=call.args, text=text)
    return Observed(call, encodable(_cut(run, text)), status, time.perf_counter() - began)


def not_run(run: Run, call: Call) -> Observed:
    """For a call that was refused, never reached, or cut off before its result was recorded."""
    if (decided := run.decided.get(call.id)) and not decided.approved:
        return Observed(call, run.templates.render("refused", reason=decided.reason), "refused")
    if call.id in run.started:
        return Observed(call, run.templates.render("interrupted", started=True), "unknown")
    return Observed(call, run.templates.render("interrupted", started=False), "refused")


def _perform(need: CallTool) -> Job[Any]:
    tool, run = need.tool, need.run
    if isinstance(tool.function, Delegate):
        return (yield from tool.function(need))
    try:
        # A copy, so that a tool that changes its arguments cannot change the record.
        keywords = tool.prepare(copy.deepcopy(need.call.args), run.context)
    except ValidationError as error:
        raise BadArguments(run.templates.render("invalid", problems=problems(error))) from error
    limits = (tool.timeout or run.settings.tool_timeout, run.seconds_left)
    timeout = min((limit for limit in limits if limit is not None), default=None)
    function = functools.partial(tool.function or tool, **keywords)
    if not inspect.iscoroutinefunction(function):
        function = functools.partial(read_out, function)
    outer = current_templates.get()
    current_templates.set(run.templates)
    try:
        return (yield Invoke(function, timeout))
    finally:
        current_templates.set(outer)


def _explained(run: Run, tool: Tool, error: Exception) -> str:
    reason = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}"
    reason = without_secrets(reason[: run.settings.observation_chars * 2])
    about_arguments = isinstance(error, BadArguments | TypeError | ValueError)
    return run.templates.render(
        "error", reason=reason, signature=signature(tool.name, tool.parameters) if about_arguments else ""
    )


def _cut(run: Run, text: str) -> str:
    """An observation may take `observation_chars`, and at most a third of the window."""
    kept = text[: run.settings.observation_chars]
    if window := run.window:
        kept = head(kept, round(window / 3 / run.scale))
    return text if len(kept) == len(text) else run.templates.render("cut", text=kept, length=len(text))
