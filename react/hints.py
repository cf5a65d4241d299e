"""Describe a Python callable as a tool, from its type hints and docstring."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo

from react.errors import UsageError
from react.tool import Context, Tool


def describe(function: Callable[..., Any]) -> Tool:
    if inspect.isclass(function):
        if not any("__call__" in vars(base) for base in function.__mro__):
            raise UsageError(f"The class {function.__name__} needs a __call__ method to be a tool.")
        function = _fields_as_arguments(function) if issubclass(function, BaseModel) else function()
    origin = function.func if isinstance(function, functools.partial) else function
    body = origin if inspect.isroutine(origin) else type(origin).__call__
    name = getattr(origin, "__name__", None) or getattr(origin, "name", type(origin).__name__)
    docstring = docstring_parser.parse(inspect.getdoc(origin) or body.__doc__ or "")
    try:
        hints = get_type_hints(body, include_extras=True)
        schema, prepare = _arguments(_open_parameters(function), hints)
    except (NameError, PydanticUserError) as error:
        reason = str(error).splitlines()[0]
        raise UsageError(f"The type hints of {name} cannot be turned into a JSON Schema: {reason}") from error
    for documented in docstring.params:
        if documented.description and documented.arg_name in schema.get("properties", {}):
            schema["properties"][documented.arg_name].setdefault("description", documented.description)
    description = (docstring.description or schema.pop("description", "")).strip()
    return Tool(name, description, schema, function, prepare=prepare)


def _fields_as_arguments(model: type[BaseModel]) -> Callable[..., Any]:
    """A Pydantic class with `__call__` is its own arguments model."""

    def call(arguments: Any) -> Any:
        return arguments()

    call.__name__, call.__doc__, call.__annotations__ = model.__name__, model.__doc__, {"arguments": model}
    return call


def _open_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """The parameters that a call may set. What a `partial` has fixed, such as a key, stays hidden."""
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    parameters = inspect.signature(function).parameters.values()
    if unnamed := [p.name for p in parameters if p.kind is p.POSITIONAL_ONLY]:
        raise UsageError(f"A tool is called with keywords, but {unnamed[0]} is positional-only. Wrap it.")
    return [p for p in parameters if p.name not in fixed and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _arguments(
    parameters: list[inspect.Parameter], hints: dict[str, Any]
) -> tuple[dict[str, Any], Callable[[dict[str, Any], Context], dict[str, Any]]]:
    """The schema that the model sees, and the way from its JSON to the function's keywords."""
    hidden = [p.name for p in parameters if hints.get(p.name) in (Context, Context | None)]
    shown = [p for p in parameters if p.name not in hidden]
    only = hints.get(shown[0].name) if len(shown) == 1 else None
    whole = only if inspect.isclass(only) and issubclass(only, BaseModel) else None
    model = whole or _model_of(shown, hints)

    def prepare(args: dict[str, Any], context: Context) -> dict[str, Any]:
        valid = model.model_validate(args)
        values = [valid] if whole else vars(valid).values()
        keywords = {p.name: value for p, value in zip(shown, values, strict=True)}
        return keywords | dict.fromkeys(hidden, context)

    schema = model.model_json_schema()
    schema.pop("title", None)
    for described in schema.get("properties", {}).values():
        described.pop("title", None)
    return schema, prepare


def _model_of(parameters: list[inspect.Parameter], hints: dict[str, Any]) -> type[BaseModel]:
    # Fields go by alias, because names such as `json`, `schema` and `_id` are not free on a BaseModel.
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        default = ... if parameter.default is parameter.empty else parameter.default
        field = default if isinstance(default, FieldInfo) else Field(default)
        fields[f"field_{index}"] = (hints.get(parameter.name, Any), field)
    names = dict(zip(fields, (p.name for p in parameters), strict=True))
    return create_model("Arguments", __config__=ConfigDict(alias_generator=names.__getitem__), **fields)
