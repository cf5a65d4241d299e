"""Check an answer against the caller's `output` type."""

import functools
import json
from contextlib import suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from react.errors import UsageError
from react.parser import Unreadable, read_value


@functools.lru_cache(maxsize=64)
def _adapter(output: Any) -> TypeAdapter[Any]:
    return TypeAdapter(output)


def schema_of(output: Any) -> dict[str, Any]:
    try:
        return _adapter(output).json_schema()
    except (PydanticUserError, TypeError) as error:
        raise UsageError(f"output must be a type that Pydantic can describe, not {output!r}.") from error


def validated(answer: str, output: Any) -> Any:
    """The answer as an `output`. Raises ValidationError."""
    adapter = _adapter(output)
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


def problems(error: ValidationError) -> list[str]:
    return [f"{'.'.join(map(str, item['loc']))}: {item['msg']}".lstrip(": ") for item in error.errors()[:5]]
