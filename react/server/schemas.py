"""Check a client's JSON Schemas before the engine, which trusts a schema, works on them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from react.errors import ReactError
from react.schema.json_schema import Schema, flatten
from react.schema.signature import MAX_DEPTH
from react.server.response import invalid

MAX_SCHEMA_VALUES = 100_000  # with every `$ref` written out, as the prompt needs them
MAX_SCHEMA_DEPTH = 64


@contextmanager
def checking(param: str, schemas: Iterable[Schema]) -> Iterator[None]:
    """Refuse schemas that are too large, and any that make the block fail."""
    depths = (depth for schema in schemas for depth in _depths(schema, schema, 0, ()))
    try:
        for count, depth in enumerate(islice(depths, MAX_SCHEMA_VALUES + 1)):
            if count == MAX_SCHEMA_VALUES or depth > MAX_SCHEMA_DEPTH:
                raise invalid(param, f"{param}: the JSON Schema is too large or too deeply nested.")
        yield
    except ReactError:  # such as a broken template, which is no fault of the schema
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise invalid(param, f"{param}: this is not a valid JSON Schema ({error}).") from error


def _depths(value: Any, root: Schema, depth: int, followed: tuple[Any, ...]) -> Iterator[int]:
    """The depth of each value. A few lines of `$ref` can stand for millions."""
    yield depth
    if isinstance(value, dict):
        target = value.get("$ref")
        if isinstance(target, str) and target not in followed and len(followed) <= MAX_DEPTH:
            yield from _depths(flatten({"$ref": target}, root), root, depth, (*followed, target))
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _depths(inner, root, depth + 1, followed)
