"""Say a JSON Schema in few tokens. Small models copy a raw schema's keywords into their calls."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from react.schema.json_schema import Schema, choices_of, flatten, items_of, listed, properties_of

MAX_DEPTH = 8
MAX_TYPES = 5000  # a few lines of `$ref` can stand for millions
_SIGNS = {
    "minimum": ">=",
    "maximum": "<=",
    "exclusiveMinimum": ">",
    "exclusiveMaximum": "<",
    "pattern": "~",
}


def signature(name: str, parameters: Schema) -> str:
    """Such as `get_weather(city: string, unit?: "celsius"|"fahrenheit")`, once for each branch of a union."""
    said = count()

    def forms(schema: Any, depth: int) -> Iterator[str]:
        schema = flatten(schema, parameters)
        branches = _branches(schema) if depth < MAX_DEPTH and next(said) < MAX_TYPES else []
        for branch in branches:
            yield from forms(branch, depth + 1)
        if not branches:
            yield f"{name}({_fields(schema, parameters, (), said)})"

    return " | ".join(dict.fromkeys(forms(parameters, 0)))


def type_of(
    schema: Any, root: Schema, parents: tuple[Any, ...] = (), said: Iterator[int] | None = None
) -> str:
    """Such as `[integer >=0]`. `parents` and `said` bound the depth and the number of types."""
    said = said or count()
    reference = schema.get("$ref") if isinstance(schema, dict) else None
    if next(said) > MAX_TYPES or len(parents) > MAX_DEPTH or (reference and reference in parents):
        return "object"
    schema, parents = flatten(schema, root), (*parents, reference)
    if choices := choices_of(schema):
        return "|".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
    if options := _alternatives(schema):
        return "|".join(dict.fromkeys(type_of(option, root, parents, said) for option in options))
    if properties_of(schema) or _value_schemas(schema):
        return f"{{{_fields(schema, root, parents, said)}}}"
    first, rest = items_of(schema)
    if items := first or ([rest] if rest else []):
        return f"[{', '.join(type_of(item, root, parents, said) for item in items)}]"
    name = (
        "YYYY-MM-DD" if schema.get("format") == "date" else schema.get("format") or schema.get("type", "any")
    )
    return " ".join([str(name), *(f"{sign}{schema[key]}" for key, sign in _SIGNS.items() if key in schema)])


def descriptions(schema: Any, root: Schema) -> Iterator[tuple[str, str]]:
    """Each description as (field's name, text), wherever under the field it stands."""
    seen: dict[int, Any] = {}  # kept, so that their ids are not given to others

    def walk(written: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
        flat = flatten(written, root)
        for part in (written, flat):
            if name and isinstance(part, dict) and part.get("description"):
                yield name, " ".join(str(part["description"]).split())
        if id(written) in seen or id(flat) in seen or not flat or depth > 2 * MAX_DEPTH:
            return
        seen.update({id(written): written, id(flat): flat})
        for key, field in (properties_of(flat) or {}).items():
            yield from walk(field, key, depth + 1)
        first, rest = items_of(flat)
        for inner in (*first, rest, *_value_schemas(flat)):
            yield from walk(inner, name or "...", depth + 1)
        for branch in listed(flat, "anyOf") + listed(flat, "oneOf"):
            # A branch at the top belongs to no field, so it goes by its own.
            yield from walk(branch, name or ", ".join(properties_of(flatten(branch, root)) or ()), depth + 1)

    return iter(dict.fromkeys(walk(schema, "", 0)))


def _alternatives(schema: Schema) -> list[Any]:
    if isinstance(schema.get("type"), list):
        return [{"type": kind} if kind == "null" else schema | {"type": kind} for kind in schema["type"]]
    return _branches(schema)


def _branches(schema: Schema) -> list[Any]:
    """Those of a union, each with the fields that stand beside it."""
    branches = listed(schema, "anyOf") or listed(schema, "oneOf")
    shared = {key: schema[key] for key in ("properties", "required") if schema.get(key)}
    return [{"allOf": [shared, branch]} for branch in branches] if shared else branches


def _value_schemas(schema: Schema) -> list[Schema]:
    """What an object says of the fields that it does not name."""
    found = (*(properties_of(schema, "patternProperties") or {}).values(), schema.get("additionalProperties"))
    return [value for value in found if value and isinstance(value, dict)]


def _fields(schema: Schema, root: Schema, parents: tuple[Any, ...], said: Iterator[int]) -> str:
    fields = []
    for name, field in (properties_of(schema) or {}).items():
        kind = type_of(field, root, parents, said)
        default = field.get("default") if isinstance(field, dict) else None
        if name in listed(schema, "required"):
            fields.append(f"{name}: {kind}")
        elif default in (None, ""):
            fields.append(f"{name}?: {kind.removesuffix('|null')}")
        else:
            fields.append(f"{name}?: {kind} = {json.dumps(default, ensure_ascii=False, default=str)}")
    if values := _value_schemas(schema):
        fields.append(f"...: {'|'.join(type_of(value, root, parents, said) for value in values)}")
    elif not fields and schema.get("additionalProperties") is True:
        fields.append("...: any")
    return ", ".join(fields)
