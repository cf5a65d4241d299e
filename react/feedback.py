"""Tell the model what was wrong with its reply, and show the right form."""

from collections.abc import Mapping

from react.parser import Retry
from react.templates import Templates
from react.tool import Tool


def feedback(retry: Retry, tools: Mapping[str, Tool], templates: Templates, attempt: int = 1) -> str:
    return templates.render("feedback/retry", fault=retry.fault, attempt=attempt)
