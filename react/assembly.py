"""Resolve what an agent was given, once, and start runs from it."""

import datetime
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from react.errors import UsageError
from react.events import Asked
from react.levers import Lever, default_levers
from react.models.base import Model
from react.models.resolve import resolve_model
from react.prompting.prompt import Prompt
from react.prompting.shortlist import Shortlist
from react.prompting.templates import Templates
from react.prompting.transcript import Transcript
from react.run import Learned, Middleware, Run
from react.schema.output import schema_of
from react.settings import Settings
from react.stores import Store, open_store
from react.stores.base import checked_name
from react.subagent import SubAgent
from react.tool import Context, Tool, ToolLike, by_name


class Assembly:
    """What all runs of one agent share."""

    def __init__(
        self,
        settings: Settings,
        model: Model | str | None,
        summary_model: Model | str | None,
        tools: Iterable[ToolLike],
        store: Store | str | None,
        middleware: Sequence[Middleware],
        levers: Sequence[Lever],
    ) -> None:
        if isinstance(tools, str) or not isinstance(tools, Iterable):
            raise UsageError("tools must be a list, such as tools=[calculator].")
        if not isinstance(middleware, Iterable):
            raise UsageError("middleware must be a list of generator functions.")
        if not (isinstance(levers, Sequence) and all(isinstance(lever, Lever) for lever in levers)):
            raise UsageError("levers must be a list of instances of react.levers.Lever.")
        if settings.output is not None:
            schema_of(settings.output)
        self.tools = by_name(tools)
        self.templates = Templates(settings.lang, settings.prompts)
        self.store = open_store(store)
        self.model = _as_model(model)
        self.summary_model = _as_model(summary_model or self.model)
        helpers = [tool.function for tool in self.tools.values() if isinstance(tool.function, SubAgent)]
        self.priced: bool = all([self.model.prices, self.summary_model.prices, *(h.priced for h in helpers)])
        if settings.max_cost is not None and not self.priced:
            raise UsageError("max_cost needs prices for every model: Endpoint(..., prices=Prices(...)).")
        self._settings, self._middleware = settings, tuple(middleware)
        self._levers = {small: [*levers, *default_levers(settings, small)] for small in (False, True)}
        self._learned = Learned()
        self._prompt = functools.lru_cache(maxsize=16)(self._new_prompt)

    def new_run(
        self,
        session: str | None = None,
        context: Mapping[str, Any] | None = None,
        streaming: bool = False,
        instructions: str = "",
        own_history: bool = False,
    ) -> Run:
        """`instructions` add to the agent's own.

        With `own_history`, the caller keeps the earlier turns and they are sent whole: a summary of them
        would be paid for on every turn.
        """
        if session is not None:
            checked_name(session)
        if not isinstance(context, Mapping | None):
            raise UsageError('context must be a dict, such as context={"user": 42}.')
        settings = self._settings
        memory = "all" if own_history else settings.memory
        transcript = Transcript(
            self.templates,
            max_turns=settings.memory_turns if memory == "window" else None,
            max_tokens=settings.memory_tokens if memory == "summary" else None,
        )
        instructions = "\n\n".join(filter(None, (settings.instructions, instructions)))
        return Run(
            settings,
            self.model,
            self.summary_model,
            self.tools,
            self.templates,
            functools.partial(self._prompt_for, instructions),
            transcript,
            self._levers,
            self._middleware,
            self._learned,
            self.store,
            session,
            Context(context),
            streaming,
        )

    def keep_instructions(self, run: Run) -> None:
        """A run that was loaded goes on with the instructions that it began with, a system message's too."""
        if run.events and isinstance(asked := run.events[0], Asked):
            instructions = asked.settings.get("instructions", self._settings.instructions)
            run.prompt_for = functools.partial(self._prompt_for, instructions)

    def _prompt_for(self, instructions: str, question: str) -> Prompt:
        limit = self._settings.max_tools
        described = self._shortlist.nearest(question, limit) if limit and len(self.tools) > limit else None
        return self._prompt(self._settings.today or datetime.date.today(), instructions, described)

    def _new_prompt(
        self, today: datetime.date, instructions: str, described: tuple[Tool, ...] | None
    ) -> Prompt:
        described = described or tuple(self.tools.values())
        return Prompt(self._settings, self.templates, today, instructions, self.tools, described)

    @functools.cached_property
    def _shortlist(self) -> Shortlist:
        return Shortlist(self.tools.values())


def _as_model(model: Model | str | None) -> Model:
    if model is None or isinstance(model, str):
        return resolve_model(model)
    if not isinstance(model, Model):
        raise UsageError(
            f'The model must be an Endpoint or a name such as "local", not a {type(model).__name__}.'
        )
    return model
