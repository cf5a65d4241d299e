"""The part of a prompt that comes before the conversation: the system message."""

import datetime
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from react.events import Message, Purpose
from react.levers.examples import worked_examples
from react.levers.grammar import grammar_for
from react.prompting.templates import Templates
from react.prompting.transcript import Transcript
from react.schema.signature import descriptions, signature, type_of
from react.settings import Settings
from react.steps.typed import schema_of
from react.text.escaping import is_chinese
from react.text.tokens import count_messages
from react.tool import Tool

# With many tools each question gets a prompt of its own, but they all share one grammar.
_grammar_for = functools.lru_cache(maxsize=8)(grammar_for)


@dataclass(frozen=True, eq=False)
class Prompt:
    """Nothing here is worked out twice, so one prompt serves all of an agent's runs in a day."""

    settings: Settings
    templates: Templates
    today: datetime.date
    instructions: str
    tools: Mapping[str, Tool]
    """Every tool that may be called."""
    described: tuple[Tool, ...]
    """Those that are described in full. The rest are only named."""

    @functools.cached_property
    def messages(self) -> list[Message]:
        output = self.settings.output and schema_of(self.settings.output)
        system = self.templates.render(
            "system",
            instructions=self.instructions,
            today=self.today,
            thought=self.settings.thought,
            tools=self._tool_list(),
            examples=self.examples,
            output=output and type_of(output, output),
            output_fields=list(descriptions(output, output)) if output else [],
        )
        return [Message(role="system", content=system)]

    @functools.cached_property
    def examples(self) -> str:
        return worked_examples(self.settings, self.templates, self.described)

    @functools.cached_property
    def tokens(self) -> int:
        return count_messages(self.messages)

    def grammar(self, purpose: Purpose, transcript: Transcript) -> str | None:
        if not self.settings.grammar or purpose not in ("step", "last_step"):
            return None
        tools = self._all_tools if purpose == "step" else ()
        first = not transcript.steps
        chinese = first and is_chinese(transcript.question or "")
        return _grammar_for(tools, self.settings.thought, self.settings.output, first=first, chinese=chinese)

    @functools.cached_property
    def _all_tools(self) -> tuple[Tool, ...]:
        return tuple(self.tools.values())

    @functools.cached_property
    def specs(self) -> tuple[dict[str, Any], ...]:
        return tuple(tool.spec for tool in self.tools.values())

    def _tool_list(self) -> str:
        described = [
            {
                "name": tool.name,
                "signature": signature(tool.name, tool.parameters),
                "description": " ".join(tool.description.split()),
                "arguments": list(descriptions(tool.parameters, tool.parameters)),
                "examples": tool.examples,
            }
            for tool in self.described
        ]
        shown = {tool.name for tool in self.described}
        others = [name for name in self.tools if name not in shown]
        return self.templates.render("tools", tools=described, others=others)
