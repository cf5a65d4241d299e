"""Stage 4: bind a value to a JSON Schema, converting it only where nothing is lost."""

import json
from typing import Any

from react.parser.conversions import NO_VALUE, convert, is_null, literal
from react.parser.inputs.sloppy_json import Bare
from react.parser.names import same_name
from react.parser.outcome import Fault, Retry, Unreadable
from react.parser.source import MAX_DEPTH
from react.schema.json_schema import (
    LIMITS,
    Schema,
    branches_of,
    choices_of,
    flatten,
    is_among,
    items_of,
    json_type,
    listed,
    matches,
    properties_of,
    types_of,
    within_limits,
)

_MORE_THAN_A_TYPE = frozenset([*LIMITS, "enum", "const", "anyOf", "oneOf"])


def bind(value: Any, schema: Schema) -> Any:
    """Return the value in the schema's types, or raise `Unreadable`, whose `retry` names the fault."""
    return Binder(schema).bind(value, schema)


class Binder:
    """Binds values to the parts of one schema, and lists the repairs that it made."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        self.repairs: list[str] = []
        self._converts = True
        self._unions: dict[tuple[int, int, bool], tuple[Any, Any, list[str]]] = {}

    def bind(self, value: Any, schema: Any, path: str = "", depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise _fault("too_deep", path)
        schema = flatten(schema, self.root)
        special = not _MORE_THAN_A_TYPE.isdisjoint(schema)
        if special and (branches := listed(schema, "anyOf") or listed(schema, "oneOf")):
            return self._bind_union(value, schema, branches, path, depth)
        typed = self._typed(value, schema)
        if type(typed) is dict:
            typed = self._bind_object(typed, schema, path, depth)
        elif type(typed) is list:
            typed = self._bind_list(typed, schema, path, depth)
        if special and typed is not NO_VALUE:
            typed = self._allowed(typed, schema)
        if typed is NO_VALUE:
            raise _wrong(value, schema, path)
        return typed

    def _typed(self, value: Any, schema: Schema) -> Any:
        types = types_of(schema)
        plain = literal(value)
        if is_among(json_type(plain), types):
            return plain
        for wanted in types if self._converts else ():
            if (converted := convert(value, wanted, schema)) is not NO_VALUE:
                self.repairs.append("list_of_one" if converted == [value] else "converted_type")
                return converted
        return NO_VALUE

    def _bind_object(self, value: dict[str, Any], schema: Schema, path: str, depth: int) -> dict[str, Any]:
        properties = properties_of(schema)
        required = listed(schema, "required")
        prefix = f"{path}." if path else ""
        bound = {}
        for key, item in value.items():
            if properties and key in properties:
                part = properties[key]
            else:
                key, part = self._undeclared(key, value, schema, prefix, depth)
            if key in bound:
                raise _fault("duplicate_argument", prefix + key)
            try:
                bound[key] = self.bind(item, part, prefix + key, depth + 1)
            except Unreadable:
                if key in required or not self._converts or not is_null(item):
                    raise
                self.repairs.append("null_for_optional")
        for key in required:
            if key not in bound:
                raise _fault("missing_argument", prefix + key)
        return bound

    def _undeclared(
        self, key: str, value: dict[str, Any], schema: Schema, prefix: str, depth: int
    ) -> tuple[str, Any]:
        """A schema that lists properties takes no others, unless it says so: the tool would not read them."""
        for pattern, part in (properties_of(schema, "patternProperties") or {}).items():
            if matches(key, pattern):
                return key, part
        properties = properties_of(schema)
        others = schema.get("additionalProperties", properties is None or (depth > 0 and not properties))
        if others is not False or key in listed(schema, "required"):
            return key, others or {}
        if self._converts and (name := same_name(key, properties or ())):
            if name in value:
                raise _fault("duplicate_argument", prefix + name)
            self.repairs.append("argument_name")
            return name, schema["properties"][name]
        raise _fault("unknown_argument", f"{prefix}{key}")

    def _bind_list(self, value: list[Any], schema: Schema, path: str, depth: int) -> list[Any]:
        first, rest = items_of(schema)
        return [
            self.bind(item, first[index] if index < len(first) else rest, f"{path}[{index}]", depth + 1)
            for index, item in enumerate(value)
        ]

    def _allowed(self, value: Any, schema: Schema) -> Any:
        if not within_limits(value, schema):
            return NO_VALUE
        choices = choices_of(schema)
        if choices is None or any(value == c and (type(value) is bool) == (type(c) is bool) for c in choices):
            return value
        if self._converts and isinstance(value, str):
            near = [c for c in choices if type(c) in (str, int) and str(c).casefold() == value.casefold()]
            if len(near) == 1:
                self.repairs.append("enum_spelling")
                return near[0]
        return NO_VALUE

    def _bind_union(self, value: Any, schema: Schema, branches: list[Any], path: str, depth: int) -> Any:
        # Each value meets each union once, or nested unions would take exponential time.
        key = (id(value), id(branches), self._converts)
        if key not in self._unions:
            self._unions[key] = (value, _wrong(value, schema, path), [])  # in case the union holds itself
            self._unions[key] = (value, *self._best_branch(value, schema, path, depth))
        _, result, repairs = self._unions[key]
        if isinstance(result, Unreadable):
            raise Unreadable(result.retry)
        self.repairs.extend(dict.fromkeys(repairs))
        return result

    def _best_branch(self, value: Any, schema: Schema, path: str, depth: int) -> tuple[Any, list[str]]:
        """A branch that takes the value as it is wins over one that would convert it."""
        outer = self._converts, self.repairs
        error = _wrong(value, schema, path)
        try:
            for self._converts in (False, True) if outer[0] else (False,):
                for branch in branches_of(schema, self.root):
                    self.repairs = []
                    try:
                        return self.bind(value, branch, path, depth), self.repairs
                    except Unreadable as failure:
                        if len(failure.retry.argument) > len(error.retry.argument):
                            error = failure
            return error, []
        finally:
            self._converts, self.repairs = outer


def _fault(fault: Fault, path: str) -> Unreadable:
    return Unreadable(Retry(fault, argument=path))


def _wrong(value: Any, schema: Schema, path: str) -> Unreadable:
    if isinstance(value, dict | list):
        shown = "{…}" if isinstance(value, dict) else "[…]"
    else:
        shown = str(value) if type(value) is Bare else json.dumps(value, ensure_ascii=False, default=repr)
    return Unreadable(Retry("wrong_value", text=shown, argument=path, expected=dict(schema)))
