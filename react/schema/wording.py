"""What a ready-made tool says to the model, in the language of the run that called it."""

from contextvars import ContextVar
from typing import Any

from react.prompting.templates import Templates

current_templates: ContextVar[Templates | None] = ContextVar("templates", default=None)
"""Set for the length of a tool call. Outside a run, a tool speaks English."""


def say(phrase: str, /, **values: Any) -> str:
    """`say("sql.no_table", table=...)` is the macro `no_table` in `prompts/LANG/tools/sql.jinja`."""
    subject, name = phrase.split(".")
    return (current_templates.get() or Templates()).phrase(f"tools/{subject}", name, **values)
