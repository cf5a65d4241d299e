"""The type of a typed answer, and what Pydantic finds wrong with a value."""

import functools
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from react.errors import UsageError
from react.schema.hints import portable


@functools.lru_cache(maxsize=64)
def adapter_for(output: Any) -> TypeAdapter[Any]:
    return TypeAdapter(portable(output))


def schema_of(output: Any) -> dict[str, Any]:
    try:
        return adapter_for(output).json_schema()
    except (PydanticUserError, TypeError, RecursionError) as error:
        raise UsageError(f"output must be a type that Pydantic can describe, not {output!r}.") from error


def problems(error: ValidationError) -> list[str]:
    return [f"{'.'.join(map(str, item['loc']))}: {item['msg']}".lstrip(": ") for item in error.errors()[:5]]
