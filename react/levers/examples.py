"""Worked examples, shown to the model as earlier turns."""

from collections.abc import Sequence

from react.events import Event, Message
from react.settings import Settings
from react.templates import Templates
from react.tool import Tool
from react.trace import load_trace


def worked_examples(settings: Settings, templates: Templates, tools: Sequence[Tool]) -> list[Message]:
    return []


def load_examples(path: str) -> list[list[Event]]:
    return [load_trace(path)]
