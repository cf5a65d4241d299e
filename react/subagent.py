"""An agent as another's tool."""

from collections.abc import Callable
from typing import Any

from react.errors import ToolError
from react.events import Event, Nested
from react.jobs import Job, pass_on, serve
from react.needs import CallTool, Delegate
from react.record import answer
from react.run import Run
from react.steps.approval import Suspended


class SubAgent(Delegate):
    """Its events nest in the parent's record, from which it is resumed after a crash or an approval."""

    def __init__(self, new_run: Callable[[], Run], priced: bool) -> None:
        self._new_run, self.priced = new_run, priced

    def __call__(self, need: CallTool) -> Job[str]:
        parent, call, run = need.run, need.call, self._new_run()
        run.parent, run.id_prefix = parent, f"{call.id}/"
        run.context, run.decisions = parent.context, parent.decisions
        if call.id in parent.started:
            for event in parent.events:
                if isinstance(event, Nested) and event.call_id == call.id:
                    run.apply(event.event)

        def nest(need: object) -> Job[Any]:
            return pass_on(Nested(call.id, need) if isinstance(need, Event) else need)

        if run.can_go_on:
            yield from serve(answer(run, None if run.events else call.args["question"]), nest)
        finished = run.finished
        assert finished is not None
        if finished.stop == "approval":
            raise Suspended
        if finished.stop != "answer":
            raise ToolError(parent.templates.render("stopped", stop=finished.stop, answer=finished.answer))
        return finished.answer
