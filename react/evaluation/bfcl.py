"""The Berkeley Function Calling Leaderboard: its schemas, and its rules for comparing calls."""

from collections.abc import Sequence
from typing import Any

import regex
from pydantic import BaseModel

from react.events import Call
from react.tool import Tool

ExpectedCall = dict[str, dict[str, list[Any]]]
"""`{tool: {argument: [accepted values]}}`. An argument that accepts "" may be left out."""

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


class Function(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "dict"}


def stub(function: Function) -> Tool:
    """BFCL's functions have no bodies, so each only acknowledges its call."""
    schema = _json_schema(function.parameters)
    return Tool(function.name, function.description, schema, lambda **_: {"status": "ok"})


def _json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    mapped = {key: value for key, value in schema.items() if key not in ("type", "optional")}
    if (kind := schema.get("type", "any")) != "any":
        mapped["type"] = _JSON_TYPES.get(kind, kind)
    if "properties" in schema:
        mapped["properties"] = {name: _json_schema(inner) for name, inner in schema["properties"].items()}
    if "items" in schema:
        mapped["items"] = _json_schema(schema["items"])
    return mapped


def calls_match(calls: Sequence[Call], expected: Sequence[ExpectedCall]) -> bool:
    """Whether the calls are the expected ones, in any order. As in BFCL, each takes the first that fits."""
    left = list(calls)
    for wanted in expected:
        fitting = (
            at for at, call in enumerate(left) if call.tool in wanted and _fits(call.args, wanted[call.tool])
        )
        if (at := next(fitting, None)) is None:
            return False
        del left[at]
    return not left


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if not isinstance(value, dict) or not value.keys() <= wanted.keys():
            return False
        choices = {key: found if isinstance(found, list) else [found] for key, found in wanted.items()}
        return all(
            any(_fits(value[key], choice) for choice in accepted) if key in value else "" in accepted
            for key, accepted in choices.items()
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
    if isinstance(wanted, str):
        return isinstance(value, str) and _standard(value) == _standard(wanted)
    return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)


def _standard(text: str) -> str:
    """BFCL ignores letter case, spaces and some punctuation."""
    return regex.sub(r"[ ,./_*^-]", "", text).lower().replace("'", '"')
