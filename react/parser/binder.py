"""Bind a value to a JSON Schema, converting it only where nothing is lost."""

import json
import math
import operator
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import regex

from react.parser.names import same_name
from react.parser.outcome import Fault, Retry, Unreadable
from react.parser.source import MAX_DEPTH, Source
from react.parser.values import CONSTANTS, NUMBER, Bare, read_any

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
_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_MAX_DIGITS = 1000
_PATTERN_SECONDS = 0.1
_SEVERAL = regex.compile(r"[,，;；、\n]|\S@\S++\s.*@")
_NO_VALUE: Any = object()


def _is_multiple(value: float, step: float) -> bool:
    from fractions import Fraction

    return not step or Fraction(str(value)) % Fraction(str(step)) == 0


def _matches(value: str, pattern: str) -> bool:
    try:
        return regex.search(pattern, value, timeout=_PATTERN_SECONDS) is not None
    except regex.error:
        return True  # another dialect's pattern is the tool's to check
    except TimeoutError:
        return False


_NUMERIC = (int, float)
# keyword: the values that it applies to, what it must be itself, and the test
_LIMITS: dict[str, tuple[tuple[type, ...], tuple[type, ...], Any]] = {
    "minimum": (_NUMERIC, _NUMERIC, operator.ge),
    "maximum": (_NUMERIC, _NUMERIC, operator.le),
    "exclusiveMinimum": (_NUMERIC, _NUMERIC, operator.gt),
    "exclusiveMaximum": (_NUMERIC, _NUMERIC, operator.lt),
    "multipleOf": (_NUMERIC, _NUMERIC, _is_multiple),
    "pattern": ((str,), (str,), _matches),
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
_SPECIAL = frozenset([*_LIMITS, "enum", "const", "anyOf", "oneOf"])


def bind(value: Any, schema: Schema) -> Any:
    """Return the value in the schema's types, or raise `Unreadable`, whose `retry` names the fault."""
    return Binder(schema).bind(value, schema)


def flatten(schema: Any, root: Schema, seen: frozenset[str] = frozenset()) -> Schema:
    """One schema with no `$ref` or `allOf` at its top. A reference that leads nowhere allows anything."""
    if type(schema) is not dict and not isinstance(schema, Mapping):
        return {"enum": []} if schema is False else {}
    if "$ref" not in schema and "allOf" not in schema:
        return schema
    own = {key: value for key, value in schema.items() if key not in ("$ref", "allOf")}
    parts = [flatten(part, root, seen) for part in schema.get("allOf", ())]
    if isinstance(reference := schema.get("$ref"), str) and reference not in seen:
        target: Any = root
        for step in reference.split("/")[1:]:
            target = (
                target.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(target, Mapping) else {}
            )
        parts.append(flatten(target if reference.startswith("#") else {}, root, seen | {reference}))
    return _merge([*parts, own])


def _merge(parts: Iterable[Schema]) -> Schema:
    merged: dict[str, Any] = {}
    for part in parts:
        for key, value in part.items():
            if key == "properties" and key in merged:
                both = {
                    name: {"allOf": [merged[key][name], value[name]]} for name in value if name in merged[key]
                }
                value = {**merged[key], **value, **both}
            elif key == "required" and key in merged:
                value = [*merged[key], *value]
            merged[key] = value
    return merged


def required_of(schema: Schema) -> list[str]:
    required = schema.get("required")
    return required if isinstance(required, list) else []


def types_of(schema: Schema) -> list[str]:
    """The JSON types that a schema allows, under their standard names. Empty means any."""
    names = schema.get("type")
    if isinstance(names, str):
        return [_TYPES[name]] if (name := names.lower()) in _TYPES else []
    types = [_TYPES.get(str(name).lower(), "") for name in names] if isinstance(names, list) else []
    return [*types, "null"] if types and schema.get("nullable") else types if all(types) else []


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
        special = not _SPECIAL.isdisjoint(schema)
        if special and (branches := schema.get("anyOf") or schema.get("oneOf")):
            return self._bind_union(value, schema, branches, path, depth)
        typed = self._typed(value, schema)
        if type(typed) is dict:
            typed = self._bind_object(typed, schema, path, depth)
        elif type(typed) is list:
            typed = self._bind_list(typed, schema, path, depth)
        if special and typed is not _NO_VALUE:
            typed = self._within_limits(typed, schema)
        if typed is _NO_VALUE:
            raise _wrong(value, schema, path)
        return typed

    def _typed(self, value: Any, schema: Schema) -> Any:
        types = types_of(schema)
        plain = _literal(value) if type(value) is Bare else list(value) if type(value) is tuple else value
        found = "null" if plain is None else _TYPE_OF.get(type(plain))
        if found == "number" and not math.isfinite(plain):
            found = None
        if found and (not types or found in types or (found == "integer" and "number" in types)):
            return plain
        if plain is None:
            return None if schema.get("nullable") else _NO_VALUE
        for wanted in types if self._converts else ():
            if (converted := _convert(value, plain, wanted)) is not _NO_VALUE:
                self.repairs.append("list_of_one" if converted == [value] else "converted_type")
                return converted
        return _NO_VALUE

    def _bind_object(self, value: dict[str, Any], schema: Schema, path: str, depth: int) -> dict[str, Any]:
        properties = schema.get("properties")
        required = required_of(schema)
        prefix = f"{path}." if path else ""
        bound = {}
        for key, item in value.items():
            if properties and key in properties:
                part = properties[key]
            else:
                key, part = self._undeclared(key, value, schema, prefix)
            if key in bound:
                raise _fault("duplicate_argument", prefix + key)
            try:
                bound[key] = self.bind(item, part, prefix + key, depth + 1)
            except Unreadable:
                if key in required or not self._converts or not _is_null(item):
                    raise
                self.repairs.append("null_for_optional")
        for key in required:
            if key not in bound:
                raise _fault("missing_argument", prefix + key)
        return bound

    def _undeclared(self, key: str, value: dict[str, Any], schema: Schema, prefix: str) -> tuple[str, Any]:
        """A schema that lists properties takes no others, unless it says so: the tool would not read them."""
        for pattern, part in schema.get("patternProperties", {}).items():
            if _matches(key, pattern):
                return key, part
        properties = schema.get("properties")
        others = schema.get("additionalProperties", properties is None or (bool(prefix) and not properties))
        if others is not False or key in required_of(schema):
            return key, others or {}
        if self._converts and (name := same_name(key, properties or ())):
            if name in value:
                raise _fault("duplicate_argument", prefix + name)
            self.repairs.append("argument_name")
            return name, schema["properties"][name]
        raise _fault("unknown_argument", f"{prefix}{key}")

    def _bind_list(self, value: list[Any], schema: Schema, path: str, depth: int) -> list[Any]:
        first, rest = schema.get("prefixItems", ()), schema.get("items")
        if isinstance(rest, list):
            first, rest = rest, schema.get("additionalItems")
        return [
            self.bind(item, first[index] if index < len(first) else rest, f"{path}[{index}]", depth + 1)
            for index, item in enumerate(value)
        ]

    def _within_limits(self, value: Any, schema: Schema) -> Any:
        for keyword in _LIMITS.keys() & schema.keys():
            applies_to, limit_types, holds = _LIMITS[keyword]
            if (
                type(value) in applies_to
                and type(schema[keyword]) in limit_types
                and not holds(value, schema[keyword])
            ):
                return _NO_VALUE
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        if choices is None or any(value == c and (type(value) is bool) == (type(c) is bool) for c in choices):
            return value
        if self._converts and isinstance(value, str):
            near = [c for c in choices if type(c) in (str, int) and str(c).casefold() == value.casefold()]
            if len(near) == 1:
                self.repairs.append("enum_spelling")
                return near[0]
        return _NO_VALUE

    def _bind_union(self, value: Any, schema: Schema, branches: list[Any], path: str, depth: int) -> Any:
        # Each value meets each union once, or nested unions would take exponential time.
        key = (id(value), id(branches), self._converts)
        if key not in self._unions:
            self._unions[key] = (value, _wrong(value, schema, path), [])  # in case the union holds itself
            self._unions[key] = (value, *self._best_branch(value, schema, branches, path, depth))
        _, result, repairs = self._unions[key]
        if isinstance(result, Unreadable):
            raise Unreadable(result.retry)
        self.repairs.extend(dict.fromkeys(repairs))
        return result

    def _best_branch(
        self, value: Any, schema: Schema, branches: list[Any], path: str, depth: int
    ) -> tuple[Any, list[str]]:
        """A branch that takes the value as it is wins over one that would convert it."""
        shared = {key: part for key, part in schema.items() if key not in ("anyOf", "oneOf")}
        outer = self._converts, self.repairs
        error = _wrong(value, schema, path)
        try:
            for self._converts in (False, True) if outer[0] else (False,):
                for branch in branches:
                    self.repairs = []
                    try:
                        return self.bind(
                            value, _merge([shared, flatten(branch, self.root)]), path, depth
                        ), self.repairs
                    except Unreadable as failure:
                        if len(failure.retry.argument) > len(error.retry.argument):
                            error = failure
            return error, []
        finally:
            self._converts, self.repairs = outer


def _literal(word: str) -> Any:
    """What a word means by itself: a constant, a number, or else the text."""
    if word in CONSTANTS:
        return CONSTANTS[word]
    if len(word) > _MAX_DIGITS:
        return _NO_VALUE if NUMBER.fullmatch(word) else str(word)
    if not NUMBER.fullmatch(word):
        return str(word)
    return int(word) if word.lstrip("+-").isdigit() else float(word)


def _is_null(value: Any) -> bool:
    return value is None or (type(value) is Bare and value in ("null", "None"))


def _convert(value: Any, plain: Any, wanted: str) -> Any:
    """`value` is as it was written, and `plain` is what it means by itself."""
    if wanted == "string":
        is_number = type(plain) is not bool and isinstance(value, Bare | int | float)
        return str(value) if is_number and (type(value) is not float or math.isfinite(value)) else _NO_VALUE
    if wanted == "boolean":
        return (
            {"true": True, "false": False}.get(value.lower(), _NO_VALUE)
            if isinstance(value, str)
            else _NO_VALUE
        )
    if wanted in ("integer", "number"):
        return _to_number(str(value).strip(), wanted) if isinstance(value, str | float) else _NO_VALUE
    if wanted == "null":
        return _NO_VALUE
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", "("):
        decoded = decode(value)
        if wanted == "array" and isinstance(decoded, dict):
            return [decoded]
        return decoded if _TYPE_OF.get(type(decoded)) == wanted else _NO_VALUE
    is_one = not isinstance(value, str) or (value.strip() and not _SEVERAL.search(value[:1000]))
    return [value] if wanted == "array" and is_one else _NO_VALUE


def _to_number(text: str, wanted: str) -> Any:
    number = _literal(text)
    if type(number) is int:
        return number
    if type(number) is not float or not math.isfinite(number):
        return _NO_VALUE
    if wanted == "number":
        return number
    exact = Decimal(text)
    return int(exact) if exact == int(exact) else _NO_VALUE


def decode(text: str) -> Any:
    """The value that a string holds, if it is exactly one; otherwise None."""
    source = Source(text.strip())
    try:
        value = read_any(source)
    except Unreadable:
        return None
    return value if source.pos == len(source.text) else None


def _fault(fault: Fault, path: str) -> Unreadable:
    return Unreadable(Retry(fault, argument=path))


def _wrong(value: Any, schema: Schema, path: str) -> Unreadable:
    shown = {dict: "{…}", list: "[…]", Bare: value}.get(type(value))
    if shown is None:
        shown = (
            "…"
            if type(value) is int and value.bit_length() > 200
            else json.dumps(value, ensure_ascii=False, default=repr)
        )
    return Unreadable(Retry("wrong_value", text=str(shown), argument=path, expected=dict(schema)))
