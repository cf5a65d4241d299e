"""The front door: put a model, tools and settings together, and run them."""

import functools
from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from react.assembly import Assembly
from react.drivers import asynchronous, blocking
from react.errors import SessionBusy, UsageError
from react.events import Asked, Event
from react.jobs import Job
from react.levers import Lever
from react.messages import as_events
from react.models.base import Model
from react.record import answer, load
from react.result import Result
from react.run import Middleware, Run
from react.settings import Settings
from react.steps.approval import Approve, decisions
from react.steps.model_call import stream_answer
from react.stores import Store
from react.subagent import SubAgent
from react.tool import Context, Tool, ToolLike

Question = str | Sequence[Mapping[str, Any]]
Values = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Settings):
    """One agent serves any number of runs at once. `Settings` lists its other keywords."""

    model: Model | str | None = None
    tools: Sequence[ToolLike] = ()
    _: KW_ONLY
    summary_model: Model | str | None = None
    store: Store | str | None = None
    middleware: Sequence[Middleware] = ()
    levers: Sequence[Lever] = ()
    """Your own. They come before those that the model's profile picks."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self.assembly  # so that a mistake shows here, and not in the first run

    @functools.cached_property
    def assembly(self) -> Assembly:
        """The model, tools and store as objects, however they were named."""
        return Assembly(
            self, self.model, self.summary_model, self.tools, self.store, self.middleware, self.levers
        )

    def run(self, question: Question, *, session: str | None = None, context: Values = None) -> Result:
        """Answer a question, or a list of OpenAI-style messages. Only a `session` is remembered."""
        run, job = self._ask(question, session, context)
        blocking.finish(job)
        return Result.of(run)

    async def arun(self, question: Question, *, session: str | None = None, context: Values = None) -> Result:
        run, job = self._ask(question, session, context)
        await asynchronous.finish(job)
        return Result.of(run)

    def stream(
        self, question: Question, *, session: str | None = None, context: Values = None
    ) -> Generator[Event, None, None]:
        """Yield the events as they happen. The last one is `Finished`."""
        return blocking.drive(self._ask(question, session, context, streaming=True)[1])

    def astream(
        self, question: Question, *, session: str | None = None, context: Values = None
    ) -> AsyncGenerator[Event, None]:
        return asynchronous.drive(self._ask(question, session, context, streaming=True)[1])

    def resume(self, session: str | Result, *, approve: Approve = None, context: Values = None) -> Result:
        """Go on with a run that was cut off or waits for approval. One that has ended is only returned."""
        run, job = self._resume(session, approve, context)
        blocking.finish(job)
        return Result.of(run)

    async def aresume(
        self, session: str | Result, *, approve: Approve = None, context: Values = None
    ) -> Result:
        run, job = self._resume(session, approve, context)
        await asynchronous.finish(job)
        return Result.of(run)

    def stream_resume(
        self, session: str | Result, *, approve: Approve = None, context: Values = None
    ) -> Generator[Event, None, None]:
        return blocking.drive(self._resume(session, approve, context, streaming=True)[1])

    def astream_resume(
        self, session: str | Result, *, approve: Approve = None, context: Values = None
    ) -> AsyncGenerator[Event, None]:
        return asynchronous.drive(self._resume(session, approve, context, streaming=True)[1])

    def as_tool(self, name: str, description: str, *, approval: bool = False) -> Tool:
        """This agent as a tool of another. It counts toward that agent's caps and shares its context."""
        parameters = {
            "type": "object",
            "properties": {"question": {"type": "string"}},
            "required": ["question"],
        }
        function = SubAgent(self.assembly.new_run, self.assembly.priced)
        return Tool(name, description, parameters, function, approval=approval)

    def _ask(
        self, question: Question, session: str | None, context: Values, streaming: bool = False
    ) -> tuple[Run, Job[None]]:
        instructions, history = ("", [Asked(question)]) if isinstance(question, str) else as_events(question)
        # A history that ends with a tool's result has no new question: its last run goes on.
        new_question = history[-1].question if isinstance(history[-1], Asked) else None
        if new_question is not None and not new_question.strip():
            raise UsageError("The question is empty.")
        if session is not None and len(history) > 1:
            raise UsageError("Give a session or earlier messages, not both: each is the history.")
        run = self.assembly.new_run(session, context, streaming, instructions, own_history=len(history) > 1)
        for event in history if new_question is None else history[:-1]:
            run.apply(event)

        def job() -> Job[None]:
            if session is not None:
                yield from load(run)
            yield from answer(run, new_question)

        return run, job()

    def _resume(
        self, session: str | Result, approve: Approve, context: Values, streaming: bool = False
    ) -> tuple[Run, Job[None]]:
        if not isinstance(session, Result):
            run = self.assembly.new_run(session, context)
        elif session.run is None:
            raise UsageError(f"This run has ended ({session.stop}), so there is nothing to resume.")
        else:
            run = session.run
            if isinstance(approve, bool):  # only of the calls that this result showed
                approve = {call.id: approve for call in session.pending}

        def job() -> Job[None]:
            if isinstance(session, str):
                yield from load(run)
                self.assembly.keep_instructions(run)
            if not run.events:
                raise UsageError(f"There is no session named {session!r} to resume.")
            if not run.resuming.acquire(blocking=False):
                raise SessionBusy("This run is already being resumed.")
            try:
                run.streaming, run.streamed = streaming, []
                run.context = run.context if context is None else Context(context)
                if run.can_go_on:
                    run.decisions = decisions(run, approve)
                    yield from answer(run, None)
                else:
                    yield from stream_answer(run, Result.of(run).answer)
                    yield run.finished
            finally:
                run.resuming.release()

        return run, job()
