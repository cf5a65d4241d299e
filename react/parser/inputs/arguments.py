"""Turn an input, in whatever shape it was read, into a tool's arguments."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import regex

from react.events import Call
from react.parser.binder import Binder, bind
from react.parser.inputs.brackets import POSITIONAL, read_arguments_in
from react.parser.inputs.sloppy_json import decode
from react.parser.names import fold, same_name
from react.parser.outcome import Retry, Unreadable
from react.parser.source import Source
from react.text.patterns import lazy_pattern
from react.tool import Tool
from react.tooling.schemas import Schema, flatten, listed, properties_of

WRAPPERS = (
    "arguments",
    "args",
    "parameters",
    "params",
    "properties",
    "input",
    "action_input",
    "tool_input",
    "kwargs",
)
NAME_KEYS = ("action", "name", "tool", "tool_name", "function")

# Ways to say that there is no input.
NOTHING = lazy_pattern(
    r"[\s(\[<*`]*+(?:|-|none|null|nil|n/?a|empty|nothing|无|空|不需要|无需?(?:参数|输入)"
    r"|(?:none|not|no(?:\ (?:input|arg|argument|parameter)s?)?)"
    r"(?:\ (?:is\ |are\ )?(?:needed|required|applicable))?)(?:\ \([^()]++)?"
    r"[\s)\]>*`.。]*+",
    regex.IGNORECASE,
)
# The fewer that cannot be meant as the value of a required argument.
_NO_TEXT = lazy_pattern(
    r"|none|null|n/a|无|\.\.\.|…|<[^<>]*+>|the input to the (?:action|tool)|your [\w ]{1,30} here",
    regex.IGNORECASE,
)
_ENCODED = lazy_pattern(r"""\s*+\{++\s*+(?:["'“}]|\w++\h?:)""")
# An argument's name in bare text: `{"city":`, `<city>`, `--city`, `city ->` or `, unit=`.
_NAMED_INSIDE = lazy_pattern(
    r"""(?:^['"]|(?<!['"]))[{｛]\s{0,20}\\?["'](?P<own>\w{1,60})\\?["']\h?:|<(?P<own>\w{1,60})>"""
    r"|^--(?P<own>\w++)|^(?P<own>\w++)\h?[-=]>|[,\n]\h?(?P<other>\w{1,60})\h?[=:]"
)


def argument_names(tool: Tool) -> Collection[str]:
    return properties_of(flatten(tool.parameters)) or ()


def make_call(source: Source, tool: Tool, value: Any, start: int) -> Call:
    """Bind `value`, which was read from `start` to here."""
    binder = Binder(tool.parameters)
    schema = flatten(tool.parameters)
    arguments: dict[str, Any] = {}
    try:
        arguments = _as_object(value, tool.name, schema, binder.repairs)
        call = Call(tool.name, binder.bind(arguments, schema))
    except Unreadable as error:
        given = _usable(arguments, schema, tool.parameters)
        retry = replace(error.retry, span=(start, source.pos), tool=tool.name, given=given)
        raise Unreadable(retry) from None
    for name in dict.fromkeys(binder.repairs):
        source.repair(name, start)
    return call


def _as_object(value: Any, tool: str, schema: Schema, repairs: list[str]) -> dict[str, Any]:
    for _ in range(4):  # layers of wrapping
        if isinstance(value, dict):
            if POSITIONAL in value:
                return _with_positional(value, schema)
            inside = _unwrapped(value, tool, schema)
            if inside is value:
                return dict(value)
            value = inside
            repairs.append("wrapped_arguments")
        elif isinstance(value, str) and _ENCODED.match(value):
            if (value := decode(value)) is None:
                break
            repairs.append("double_encoded")
        elif isinstance(value, str) and (
            inner := read_arguments_in(value, tool, properties_of(schema) or ())
        ):
            value = inner
            repairs.append("pairs")
        elif isinstance(value, list) and len(value) == 1 and _is_arguments(value[0], schema):
            value = value[0]
            repairs.append("wrapped_arguments")
        else:
            return _from_bare(value, schema, repairs)
    raise Unreadable(Retry("bad_input"))


def _is_arguments(value: Any, schema: Schema) -> bool:
    properties = properties_of(schema)
    return isinstance(value, dict) and (not properties or all(key in properties for key in value))


def _unwrapped(value: dict[str, Any], tool: str, schema: Schema) -> Any:
    """The inside of `{"arguments": ...}` and the like, or `value` itself if it is no wrapper.

    Beside the wrapper may stand the tool's name, and keywords that were copied from its schema.
    """
    properties = properties_of(schema)
    if properties is None or schema.get("additionalProperties") or not properties.keys().isdisjoint(value):
        return value
    copied = [("type", "object"), ("additionalProperties", False), *schema.items()]
    keys = [
        key
        for key, item in value.items()
        if not (key in NAME_KEYS and isinstance(item, str) and same_name(item, [tool]))
        and (key == "properties" or (key, item) not in copied)
    ]
    if len(keys) == 1 and same_name(keys[0], [*WRAPPERS, tool]) and not same_name(keys[0], properties):
        return value[keys[0]]
    return value


def _with_positional(value: dict[str, Any], schema: Schema) -> dict[str, Any]:
    name = _sole_argument(schema)
    if name is None or name in value:
        raise Unreadable(Retry("bad_input"))
    return {name if key == POSITIONAL else key: item for key, item in value.items()}


def _sole_argument(schema: Schema) -> str | None:
    names = listed(schema, "required") or list(properties_of(schema) or ())
    return str(names[0]) if len(names) == 1 else None


def _from_bare(value: Any, schema: Schema, repairs: list[str]) -> dict[str, Any]:
    name = _sole_argument(schema)
    is_text = isinstance(value, str)
    blank = _NO_TEXT if listed(schema, "required") else NOTHING
    if value is None or value == [] or (is_text and blank.fullmatch(value.strip())):
        repairs.append("no_input")
        return {}
    if name is None:
        raise Unreadable(Retry("bad_input", text=value if is_text else ""))
    properties = properties_of(schema) or {}
    if is_text and (value == name or _holds_other_arguments(value, name, properties)):
        raise Unreadable(Retry("ambiguous_input", text=value))
    repairs.append("bare_input")
    return {name: value}


def _holds_other_arguments(text: str, name: str, properties: Schema) -> bool:
    """Whether bare text is really several arguments, as `Oslo, celsius` is, or has an object in it."""
    for found in _NAMED_INSIDE.finditer(text):
        if found["own"] in properties or (found["other"] in properties and found["other"] != name):
            return True
    _, comma, last = text.rpartition(",")
    choices = (c for part in properties.values() if isinstance(part, dict) for c in listed(part, "enum"))
    return bool(comma) and any(fold(str(choice)) == fold(last) for choice in choices)


def _usable(arguments: dict[str, Any], schema: Schema, root: Schema) -> dict[str, Any]:
    """The arguments that are right by themselves, and the unknown ones, which may only be misnamed."""
    properties = properties_of(schema) or {}
    usable = {}
    for key, value in arguments.items():
        try:
            usable[key] = Binder(root).bind(value, properties[key]) if key in properties else bind(value, {})
        except Unreadable:
            continue
    return usable
