"""Convert a value to another JSON type, only where nothing is lost."""

from decimal import Decimal
from typing import Any

from react.parser.inputs.sloppy_json import CONSTANTS, NUMBER, Bare, decode
from react.schema.json_schema import Schema, json_type, types_of
from react.text.patterns import lazy_pattern

NO_VALUE: Any = object()
MAX_DIGITS = 1000

_SEVERAL = lazy_pattern(r"[,，;；、\n]|@[^\s@]++\s[^@]*+@")


def literal(value: Any) -> Any:
    """What a value means with no schema to say: a bare word is a constant, a number, or else text."""
    if type(value) is not Bare:
        return list(value) if type(value) is tuple else value
    if value in CONSTANTS:
        return CONSTANTS[value]
    if not NUMBER.fullmatch(value):
        return str(value)
    if len(value) > MAX_DIGITS:
        return NO_VALUE
    return int(value) if set(value).isdisjoint(".eE") else float(value)


def is_null(value: Any) -> bool:
    return literal(value) is None


def convert(value: Any, wanted: str, schema: Schema) -> Any:
    """The value as the type `wanted`, or `NO_VALUE`."""
    found = json_type(literal(value))
    if wanted == "string":
        is_number = found in ("integer", "number") or (found is None and type(value) is Bare)
        return str(value) if is_number else NO_VALUE
    if wanted == "boolean" and found == "string":
        return {"true": True, "false": False}.get(value.lower(), NO_VALUE)
    if wanted in ("integer", "number") and found in ("string", "number"):
        return _to_number(Bare(str(value).strip()), wanted)
    if wanted in ("array", "object") and found == "string" and value.lstrip()[:1] in ("{", "[", "("):
        value = decode(value)
        found = json_type(value) if isinstance(value, dict | list) else None
        if found == wanted:
            return value
    return [value] if wanted == "array" and _is_one_item(value, found, schema.get("items")) else NO_VALUE


def _is_one_item(value: Any, found: str | None, items: Any) -> bool:
    if found == "string":
        return bool(value.strip()) and not _SEVERAL.search(value)
    if found in ("integer", "number"):  # where a list of names is wanted, a number may be their count
        return not (isinstance(items, dict) and types_of(items) == ["string"])
    return found in ("object", "boolean")


def _to_number(text: Bare, wanted: str) -> Any:
    number = literal(text)
    if json_type(number) in ("integer", wanted):
        return number
    if json_type(number) != "number":
        return NO_VALUE
    exact = Decimal(text)
    return int(exact) if exact == int(exact) else NO_VALUE
