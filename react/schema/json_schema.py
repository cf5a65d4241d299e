"""Ask a JSON Schema simple questions. A part of it that is malformed allows anything."""

import json
import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

import regex

Schema = dict[str, Any]

_TYPES = {
    **dict.fromkeys(["string", "str"], "string"),
    **dict.fromkeys(["integer", "int"], "integer"),
    **dict.fromkeys(["number", "float", "double"], "number"),
    **dict.fromkeys(["boolean", "bool"], "boolean"),
    **dict.fromkeys(["array", "list", "tuple"], "array"),
    **dict.fromkeys(["object", "dict"], "object"),
    "null": "null",
}
_TYPE_OF = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
    type(None): "null",
}
_NO_RULES = {"$ref", "allOf", "$defs", "definitions", "title", "description", "default"}
_MAX_INDIRECTION = 16
_PATTERN_SECONDS = 0.1


def flatten(schema: Any, root: Mapping[str, Any] | None = None) -> Schema:
    """One schema with no `$ref` or `allOf` at its top. `root` is the whole, if this is only a part of it."""
    if type(schema) is dict and "$ref" not in schema and "allOf" not in schema:
        return schema
    parts = list(_parts(schema, schema if root is None else root, set(), 0))
    return parts[0] if len(parts) == 1 else merge(parts)


def _parts(schema: Any, root: Any, followed: set[str], depth: int) -> Iterator[Schema]:
    """What a value must all meet. A reference is followed once; one that leads nowhere allows anything."""
    if schema is False:
        yield {"enum": []}
    if not isinstance(schema, Mapping) or depth > _MAX_INDIRECTION:
        return
    if "$ref" not in schema and "allOf" not in schema:
        yield schema if isinstance(schema, dict) else dict(schema)
        return
    for part in listed(schema, "allOf"):
        yield from _parts(part, root, followed, depth + 1)
    if isinstance(reference := schema.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        yield from _parts(_target(reference, root), root, followed, depth + 1)
    if not schema.keys() <= _NO_RULES:
        yield {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}


def _target(reference: str, root: Any) -> Any:
    target = root if reference.startswith("#") else None
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, Mapping) else None
    return target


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


def listed(schema: Mapping[str, Any], keyword: str) -> list[Any]:
    found = schema.get(keyword)
    return found if isinstance(found, list) else []


def properties_of(schema: Schema, keyword: str = "properties") -> dict[str, Any] | None:
    found = schema.get(keyword)
    return found if isinstance(found, dict) else None


def choices_of(schema: Schema) -> list[Any] | None:
    """The only values allowed, if the schema lists them."""
    found = [schema["const"]] if "const" in schema else schema.get("enum")
    return found if isinstance(found, list) else None


def branches_of(schema: Schema, root: Schema) -> Iterator[Schema]:
    """The branches of a union, each with the keywords that stand beside the union."""
    shared = {key: part for key, part in schema.items() if key not in ("anyOf", "oneOf")}
    for branch in listed(schema, "anyOf") or listed(schema, "oneOf"):
        yield merge([shared, flatten(branch, root)])


def items_of(schema: Schema) -> tuple[list[Any], Any]:
    """The schemas of a list's first items, as of a tuple, and the schema of the rest."""
    if isinstance(items := schema.get("items"), list):
        return items, schema.get("additionalItems")
    return listed(schema, "prefixItems"), items


def json_type(value: Any) -> str | None:
    """None for what JSON cannot hold, such as infinity."""
    return None if type(value) is float and not math.isfinite(value) else _TYPE_OF.get(type(value))


def is_among(found: str | None, types: list[str]) -> bool:
    """Whether a value of the type `found` is allowed by the result of `types_of`."""
    return found is not None and (not types or found in types or (found == "integer" and "number" in types))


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


def _fits_format(value: str, name: str) -> bool:
    """A bare number is no date or time: "20270315" would be taken for seconds since 1970."""
    is_number = regex.fullmatch(r"\s*[-+]?[\d._]+(?:[eE][-+]?\d+)?\s*", value)
    return not (is_number and name in ("date", "date-time", "time", "duration"))


_NUMERIC = (int, float)
# keyword: the values that it applies to, what it must be itself, and the test
LIMITS: dict[str, tuple[tuple[type, ...], tuple[type, ...], Any]] = {
    "minimum": (_NUMERIC, _NUMERIC, operator.ge),
    "maximum": (_NUMERIC, _NUMERIC, operator.le),
    "exclusiveMinimum": (_NUMERIC, _NUMERIC, operator.gt),
    "exclusiveMaximum": (_NUMERIC, _NUMERIC, operator.lt),
    "multipleOf": (_NUMERIC, _NUMERIC, _is_multiple),
    "pattern": ((str,), (str,), matches),
    "format": ((str,), (str,), _fits_format),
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
