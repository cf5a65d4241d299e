"""Turn what a caller passes as `approve=` into decisions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from react.errors import UsageError
from react.events import Call, Decided
from react.parser import Retry, parse
from react.parser.write import write_actions
from react.run import Run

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
    edited = replace(call, args=call.args | dict(verdict))
    if call.id in run.pending:  # a sub-agent's tool checks its own arguments when it is called
        outcome = parse(write_actions("", (edited,)), run.prompt.tools)
        if isinstance(outcome, Retry):
            raise UsageError(
                f"The edited arguments do not fit {call.tool}: {outcome.fault.replace('_', ' ')}."
            )
    return Decided(edited, True)
