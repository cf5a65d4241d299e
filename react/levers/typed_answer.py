"""Object to an answer that does not fit the caller's `output` type."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from react.levers.base import Lever, Objection
from react.parser import Actions, Final, Unreadable, read_value
from react.run import Run
from react.schema.output import adapter_for, problems, schema_of
from react.schema.signature import type_of


class TypedAnswer(Lever):
    def review(self, run: Run, reply: Actions | Final) -> Objection | None:
        if not isinstance(reply, Final):
            return None
        try:
            validated(reply.answer, run.settings.output)
        except ValidationError as error:
            schema = schema_of(run.settings.output)
            values = {"problems": problems(error), "output": type_of(schema, schema)}
            return Objection(
                "wrong_output", run.templates.render("wrong_output", attempt=run.rejections + 1, **values)
            )
        return None


def validated(answer: str, output: Any) -> Any:
    """The answer as an `output`. Raises ValidationError."""
    adapter = adapter_for(output)
    try:
        value = answer if output is str else read_value(answer)
    except Unreadable:
        value = answer  # a bare word may still be a date, or a member of an enum
    try:
        return adapter.validate_json(json.dumps(value))
    except ValidationError:
        with suppress(ValidationError):  # it may be text that only looks like a value
            return adapter.validate_json(json.dumps(answer))
        raise
