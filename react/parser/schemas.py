"""Ask a JSON Schema simple questions. A part of it that is malformed allows anything."""

import json
import operator
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import regex

Schema = Mapping[str, Any]

_TYPES = {
    **dict.fromkeys(["string", "str"], "string"),
    **dict.fromkeys(["integer", "int"], "integer"),
    **dict.fromkeys(["number", "float", "double"], "number"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
    **dict.fromkeys(["array", "list", "tuple"], "array"),
    **dict.fromkeys(["object", "dict"], "object"),
    "null": "null",
}
_PATTERN_SECONDS = 0.1


def flatten(schema: Any, root: Schema, seen: frozenset[str] = frozenset()) -> Schema:
    """One schema with no `$ref` or `allOf` at its top. A reference that leads nowhere allows anything."""
    if type(schema) is not dict and not isinstance(schema, Mapping):
        return {"enum": []} if schema is False else {}
    if "$ref" not in schema and "allOf" not in schema:
        return schema
    own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    parts = [flatten(part, root, seen) for part in listed(schema, "allOf")]
    if isinstance(reference := schema.get("$ref"), str) and reference not in seen:
        target: Any = root
        for step in reference.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, Mapping) else None
        parts.append(flatten(target if reference.startswith("#") else {}, root, seen | {reference}))
    return merge([*parts, own])


def merge(parts: Iterable[Schema]) -> Schema:
    merged: dict[str, Any] = {}
    for part in parts:
        for key, value in part.items():
            if key == "properties" and (old := properties_of(merged)) and (new := properties_of(part)):
                value = old | new | {name: {"allOf": [old[name], new[name]]} for name in new if name in old}
            elif key == "required":
                value = listed(merged, key) + listed(part, key)
            merged[key] = value
    return merged


def listed(schema: Schema, keyword: str) -> list[Any]:
    found = schema.get(keyword)
    return found if isinstance(found, list) else []


def properties_of(schema: Schema, keyword: str = "properties") -> dict[str, Any] | None:
    found = schema.get(keyword)
    return found if isinstance(found, dict) else None


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema allows, under their standard names. Empty means any."""
    names = schema.get("type")
    if type(names) is str and names in _TYPES:
        types = [_TYPES[names]]
    else:
        types = [
            _TYPES.get(str(name).lower(), "") for name in (names if isinstance(names, list) else [names])
        ]
    if not all(types):
        return []
    return [*types, "null"] if schema.get("nullable") else types


def _is_multiple(value: float, step: float) -> bool:
    return not step or Fraction(str(value)) % Fraction(str(step)) == 0


def matches(value: str, pattern: str) -> bool:
    try:
        return regex.search(pattern, value, timeout=_PATTERN_SECONDS) is not None
    except regex.error:
        return True  # another dialect's pattern is the tool's to check
    except TimeoutError:
        return False


_NUMERIC = (int, float)
# keyword: the values that it applies to, what it must be itself, and the test
LIMITS: dict[str, tuple[tuple[type, ...], tuple[type, ...], Any]] = {
    "minimum": (_NUMERIC, _NUMERIC, operator.ge),
    "maximum": (_NUMERIC, _NUMERIC, operator.le),
    "exclusiveMinimum": (_NUMERIC, _NUMERIC, operator.gt),
    "exclusiveMaximum": (_NUMERIC, _NUMERIC, operator.lt),
    "multipleOf": (_NUMERIC, _NUMERIC, _is_multiple),
    "pattern": ((str,), (str,), matches),
    "minLength": ((str,), _NUMERIC, lambda value, limit: len(value) >= limit),
    "maxLength": ((str,), _NUMERIC, lambda value, limit: len(value) <= limit),
    "minItems": ((list,), _NUMERIC, lambda value, limit: len(value) >= limit),
    "maxItems": ((list,), _NUMERIC, lambda value, limit: len(value) <= limit),
    "minProperties": ((dict,), _NUMERIC, lambda value, limit: len(value) >= limit),
    "maxProperties": ((dict,), _NUMERIC, lambda value, limit: len(value) <= limit),
    "uniqueItems": (
        (list,),
        (bool,),
        lambda value, unique: not unique or len({json.dumps(v, sort_keys=True) for v in value}) == len(value),
    ),
}


def within_limits(value: Any, schema: Schema) -> bool:
    for keyword in LIMITS.keys() & schema.keys():
        applies_to, limit_types, holds = LIMITS[keyword]
        limit = schema[keyword]
        if type(value) in applies_to and type(limit) in limit_types and not holds(value, limit):
            return False
    return True
