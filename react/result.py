"""What a run came to."""

import copy
import importlib
from dataclasses import dataclass, field
from typing import Any

from react.events import Call, Event, Observed, Stop, Usage
from react.levers.typed_answer import validated
from react.run import Run


@dataclass(frozen=True)
class Result:
    answer: str
    """Empty when the model gave none."""
    stop: Stop
    usage: Usage
    events: tuple[Event, ...] = field(repr=False)
    pending: tuple[Call, ...] = ()
    """The calls that wait for approval."""
    output: Any = None
    """The answer as the agent's `output` type."""
    calls: tuple[Observed, ...] = ()
    """The calls that ran, in order, each with its outcome. A sub-agent's are among them."""
    run: Run | None = field(default=None, repr=False, compare=False)
    """Kept only while the run can go on, so that it can be resumed without a session."""

    @classmethod
    def of(cls, run: Run) -> "Result":
        last, kind = run.finished, run.settings.output
        assert last is not None
        return cls(
            last.answer,
            last.stop,
            last.usage,
            tuple(run.events),
            pending=tuple(copy.deepcopy(needed.call) for needed in run.waiting.values()),
            output=validated(last.answer, kind)
            if kind is not None and last.answer and not run.can_go_on
            else None,
            calls=tuple(outcome for outcome in run.outcomes.values() if outcome.ran),
            run=run if run.can_go_on else None,
        )

    def __str__(self) -> str:
        return self.answer

    def _repr_html_(self) -> str:
        """A notebook shows the run in the viewer."""
        # By name, since the viewer is built on the engine, which must work without loading it.
        return str(importlib.import_module("react.viewer").notebook_html(self.events))
