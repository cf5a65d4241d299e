"""The agent for one set of a client's tools. It is built once, with its prompt and grammar."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from react.agent import Agent
from react.prompting.grammar import grammar_for
from react.run import Middleware
from react.server.request import Function
from react.server.schemas import checking
from react.tool import Tool


class Offer:
    def __init__(
        self, base: Agent, functions: Sequence[Function], must_call: bool, middleware: Middleware
    ) -> None:
        """A client's tool waits for approval, which stops the run so that the call can be handed over."""
        self.must_call = must_call
        self.client_tools = {
            f.name: Tool(f.name, f.description or "", f.parameters or {"type": "object"}, approval=True)
            for f in functions
        }
        parts = base.assembly
        self.agent = replace(
            base,
            model=parts.model,
            summary_model=parts.summary_model,
            store=parts.store,
            tools=list((({} if must_call else parts.tools) | self.client_tools).values()),
            last_step=base.last_step and not must_call,
            middleware=[*base.middleware, middleware],
        )
        with checking("tools", [tool.parameters for tool in self.client_tools.values()]):
            run = self.agent.assembly.new_run()
            _ = run.prompt.messages, run.prompt.grammar("step", run.transcript)

    @functools.cached_property
    def call_grammar(self) -> str:
        return grammar_for(self.client_tools.values(), self.agent.thought, may_answer=False)
