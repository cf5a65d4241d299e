"""What a run came to."""

import importlib
from dataclasses import dataclass, field
from typing import Any

from react.events import Call, Event, Finished, Stop, Usage
from react.run import Run
from react.steps.typed import validated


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
    run: Run | None = field(default=None, repr=False, compare=False)
    """Kept only while the run can go on, so that it can be resumed without a session."""

    @classmethod
    def of(cls, run: Run) -> "Result":
        last = run.events[-1]
        assert isinstance(last, Finished)
        events = tuple(run.events)
        if can_go_on(run):
            return cls(last.answer, last.stop, last.usage, events, tuple(run.waiting.values()), run=run)
        typed = run.settings.output is not None and last.answer
        output = validated(last.answer, run.settings.output) if typed else None
        return cls(last.answer, last.stop, last.usage, events, output=output)

    def __str__(self) -> str:
        return self.answer

    def _repr_html_(self) -> str:
        """A notebook shows the run in the viewer."""
        # By name, since the viewer is built on the engine, which must work without loading it.
        return str(importlib.import_module("react.viewer").notebook_html(self.events))


def can_go_on(run: Run) -> bool:
    """Whether `resume` has anything to do: the run was cut off, or stopped for a reason that can pass."""
    last = run.events[-1]
    return not isinstance(last, Finished) or last.stop in ("approval", "timeout", "budget")
