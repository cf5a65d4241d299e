"""Turn what a caller passes as `approve=` into decisions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from react.errors import UsageError
from react.events import Asked, Call, Decided, Nested
from react.parser import Actions, Retry, Unreadable, parse
from react.parser.write import write_actions
from react.run import Run
from react.tool import ToolLike

Verdict = bool | str | Mapping[str, Any]
"""True approves, False rejects, a string rejects with that reason, a dict approves with those edits."""
Approve = bool | Mapping[str, Verdict] | None
"""One verdict for all waiting calls, or one for each call id."""


def decisions(run: Run, approve: Approve) -> dict[str, Decided]:
    if approve is None:
        return {}
    if isinstance(approve, bool):
        approve = dict.fromkeys(run.waiting, approve)
    if not isinstance(approve, Mapping):
        raise UsageError("approve must be True, False, or a dict from call id to a verdict.")
    if unknown := sorted(approve.keys() - run.waiting.keys()):
        raise UsageError(
            f"No call {unknown[0]!r} waits for approval. Waiting: {', '.join(run.waiting) or 'none'}."
        )
    return {call_id: _decided(run, run.waiting[call_id], verdict) for call_id, verdict in approve.items()}


def _decided(run: Run, call: Call, verdict: Verdict) -> Decided:
    if isinstance(verdict, bool):
        return Decided(call, verdict)
    if isinstance(verdict, str):
        return Decided(call, False, verdict)
    if not isinstance(verdict, Mapping):
        raise UsageError(f"A verdict is True, False, a reason or a dict of arguments, not {verdict!r}.")
    try:
        written = write_actions("", [replace(call, args=call.args | dict(verdict))])
    except (TypeError, ValueError) as error:
        raise UsageError(f"The edited arguments of {call.tool} must be JSON: {error}") from error
    outcome = parse(written, _tools_for(run, call))  # a person's arguments are checked as a model's are
    if isinstance(outcome, Retry):
        raise UsageError(f"The edited arguments do not fit {call.tool}: {Unreadable(outcome)}.")
    assert isinstance(outcome, Actions)
    return Decided(replace(call, args=outcome.calls[0].args), True)


def _tools_for(run: Run, call: Call) -> Iterable[ToolLike]:
    """The tools of the agent that made the call. A sub-agent's are in the record."""
    if call.id in run.pending:
        return run.prompt.tools.values()
    events = run.events
    while nested := [
        e.event for e in events if isinstance(e, Nested) and call.id.startswith(f"{e.call_id}/")
    ]:
        events = nested
    assert isinstance(events[0], Asked)
    return events[0].tools
