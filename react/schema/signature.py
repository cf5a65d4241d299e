"""Say a JSON Schema in few tokens. Small models copy a raw schema's keywords into their calls."""

import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from react.schema.json_schema import Schema, choices_of, flatten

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
    """Such as `get_weather(city: string, unit?: "celsius"|"fahrenheit")`."""
    return f"{name}({_fields(flatten(parameters), parameters, (), count())})"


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
    if schema.get("properties"):
        return f"{{{_fields(schema, root, parents, said)}}}"
    if items := schema.get("prefixItems") or ([schema["items"]] if schema.get("items") else None):
        return f"[{', '.join(type_of(item, root, parents, said) for item in items)}]"
    name = (
        "YYYY-MM-DD" if schema.get("format") == "date" else schema.get("format") or schema.get("type", "any")
    )
    return " ".join([str(name), *(f"{sign}{schema[key]}" for key, sign in _SIGNS.items() if key in schema)])


def descriptions(
    schema: Any, root: Schema, seen: dict[int, Any] | None = None, depth: int = 0
) -> Iterator[tuple[str, str]]:
    """Each described field as (name, description), nested ones too."""
    seen = {} if seen is None else seen
    written, schema = schema, flatten(schema, root)
    if id(written) in seen or id(schema) in seen or not schema or depth > 2 * MAX_DEPTH:
        return
    seen |= {id(written): written, id(schema): schema}  # kept, so that their ids are not given to others
    for name, field in (schema.get("properties") or {}).items():
        if isinstance(field, dict) and field.get("description"):
            yield name, " ".join(str(field["description"]).split())
        yield from descriptions(field, root, seen, depth + 1)
    for inner in (schema.get("items"), *(schema.get("anyOf") or ()), *(schema.get("oneOf") or ())):
        yield from descriptions(inner, root, seen, depth + 1)


def _alternatives(schema: Schema) -> list[Any]:
    if isinstance(schema.get("type"), list):
        return [{"type": kind} if kind == "null" else schema | {"type": kind} for kind in schema["type"]]
    return [] if "properties" in schema else schema.get("anyOf") or schema.get("oneOf") or []


def _fields(schema: Schema, root: Schema, parents: tuple[Any, ...], said: Iterator[int]) -> str:
    fields = []
    for name, field in (schema.get("properties") or {}).items():
        kind = type_of(field, root, parents, said)
        default = field.get("default") if isinstance(field, dict) else None
        if name in (schema.get("required") or ()):
            fields.append(f"{name}: {kind}")
        elif default in (None, ""):
            fields.append(f"{name}?: {kind.removesuffix('|null')}")
        else:
            fields.append(f"{name}?: {kind} = {json.dumps(default, ensure_ascii=False, default=str)}")
    return ", ".join(fields)
