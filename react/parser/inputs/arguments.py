"""Turn an input, in whatever shape it was read, into a tool's arguments."""

import itertools
import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import regex

from react.events import Call
from react.parser.binder import Binder
from react.parser.inputs.brackets import Positional, read_arguments_in
from react.parser.inputs.remarks import is_talk
from react.parser.inputs.sloppy_json import decode
from react.parser.names import fold, same_name
from react.parser.outcome import Retry, Unreadable
from react.parser.source import Source
from react.schema.json_schema import Schema, flatten, listed, properties_of
from react.text.patterns import lazy_pattern
from react.tool import Tool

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


def sole_argument(tool: Tool) -> str | None:
    """The argument that a value with no name is for."""
    names = listed(flatten(tool.parameters), "required") or list(argument_names(tool))
    return str(names[0]) if len(names) == 1 else None


def make_call(source: Source, tool: Tool, value: Any, start: int) -> Call:
    """Bind `value`, which was read from `start` to here."""
    binder = Binder(tool.parameters)
    arguments: dict[str, Any] = {}
    try:
        arguments = _as_object(value, source.text[start : source.pos], tool, binder.repairs)
        call = Call(tool.name, binder.bind(arguments, tool.parameters))
    except Unreadable as error:
        retry = replace(error.retry, span=(start, source.pos), tool=tool.name, given=_usable(arguments, tool))
        raise Unreadable(retry) from None
    for name in dict.fromkeys(binder.repairs):
        source.repair(name, start)
    return call


def _as_object(value: Any, written: str, tool: Tool, repairs: list[str]) -> dict[str, Any]:
    schema = flatten(tool.parameters)
    for _ in range(4):  # layers of wrapping
        if isinstance(value, Positional):
            return _by_position(value, tool)
        if isinstance(value, dict):
            inside = _unwrapped(value, tool.name, schema)
            if inside is value:
                return dict(value)
            value = inside
            repairs.append("wrapped_arguments")
        elif isinstance(value, str) and _ENCODED.match(value):
            if (value := decode(value)) is None:
                break
            repairs.append("double_encoded")
        elif isinstance(value, str) and (inner := read_arguments_in(value, tool.name, argument_names(tool))):
            value = inner
            repairs.append("pairs")
        elif isinstance(value, list) and len(value) == 1 and _is_arguments(value[0], schema):
            value = value[0]
            repairs.append("wrapped_arguments")
        else:
            return _from_bare(value, written, tool, repairs)
    raise Unreadable(Retry("bad_input"))


def _is_arguments(value: Any, schema: Schema) -> bool:
    properties = properties_of(schema)
    return isinstance(value, dict) and (not properties or all(key in properties for key in value))


def _unwrapped(value: dict[str, Any], tool: str, schema: Schema) -> Any:
    """The inside of `{"arguments": ...}` and the like, or `value` itself if it is no wrapper.

    Beside the wrapper may stand the tool's name, and keywords that were copied from its schema.
    """
    properties = properties_of(schema)
    if properties is None or schema.get("additionalProperties"):
        return value
    own_name = [k for k in NAME_KEYS if k not in properties and same_name(str(value.get(k, "")), [tool])]
    rest = {key: item for key, item in value.items() if key not in own_name}
    if not properties.keys().isdisjoint(value):
        return rest if own_name else value
    copied = [("type", "object"), ("additionalProperties", False), *schema.items()]
    keys = [key for key, item in rest.items() if key == "properties" or (key, item) not in copied]
    if len(keys) == 1 and same_name(keys[0], [*WRAPPERS, tool]) and not same_name(keys[0], properties):
        return value[keys[0]]
    return value


def _by_position(call: Positional, tool: Tool) -> dict[str, Any]:
    """Name the values in the schema's order, unless they would fit in another. Models do mix it up."""
    free = [name for name in argument_names(tool) if name not in call.named]
    sole = sole_argument(tool) if len(call.values) == 1 else None
    order = [sole] if sole else list(argument_names(tool))[: len(call.values)]
    if len(order) < len(call.values) or not call.named.keys().isdisjoint(order):
        raise Unreadable(Retry("bad_input"))
    arguments = dict(zip(order, call.values, strict=True))
    required = listed(flatten(tool.parameters), "required")
    for name, other in itertools.product(order, free):
        swapped = {other: arguments[name]} | ({name: arguments[other]} if other in arguments else {})
        may_move = name != other and (other in arguments or name not in required)
        if may_move and len(_usable(swapped, tool)) == len(swapped):
            raise Unreadable(Retry("bad_input"))
    return arguments | call.named


def _from_bare(value: Any, written: str, tool: Tool, repairs: list[str]) -> dict[str, Any]:
    schema, name = flatten(tool.parameters), sole_argument(tool)
    is_text = isinstance(value, str)
    blank = _NO_TEXT if listed(schema, "required") else NOTHING
    if value is None or value == [] or (is_text and blank.fullmatch(value.strip())):
        repairs.append("no_input")
        return {}
    if name is None:
        raise Unreadable(Retry("bad_input", text=value if is_text else ""))
    properties = properties_of(schema) or {}
    if is_text:
        quoted = json.dumps(value, ensure_ascii=False) in written or f"'{value}'" in written
        if value == name or _holds_other_arguments(value, name, properties) or is_talk(value, name, quoted):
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


def _usable(arguments: dict[str, Any], tool: Tool) -> dict[str, Any]:
    """The arguments that are right by themselves, and the unknown ones, which may only be misnamed."""
    properties = properties_of(flatten(tool.parameters)) or {}
    usable = {}
    for key, value in arguments.items():
        try:
            usable[key] = Binder(tool.parameters).bind(value, properties.get(key, {}))
        except Unreadable:
            continue
    return usable
