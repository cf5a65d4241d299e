"""Describe a Python callable as a tool, from its type hints and docstring."""

import functools
import inspect
import json
from collections.abc import Callable, Hashable
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import docstring_parser
import regex
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, WithJsonSchema, create_model
from pydantic.json_schema import GenerateJsonSchema

from react.errors import UsageError
from react.text.escaping import without_secrets
from react.text.patterns import lazy_pattern

_Prepare = Callable[[dict[str, Any], Any], dict[str, Any]]

_HEADINGS = {
    "Args:": r"(?:输入)?参数(?:说明|列表)?|输入|(?i:args|arguments|parameters|params)",
    "Returns:": r"返回值?|返回结果|(?i:returns)",
    "Raises:": r"异常|抛出",
    "Examples:": r"示例|例子",
}
_ARGS = lazy_pattern(r"(?m)^Args:(?:\n\h+.*|\n$)+")
_ENTRY = lazy_pattern(r"(?m)^(\h+)(?:-\h+)?(\w+)\h*(?:[(（][^()（）\n]*[)）])?\h*(?::(?!/)|：)\h*")
_SECRET_NAME = lazy_pattern(r"(?i)key$|token$|secret|passw|pwd|credential|auth(?!or(?!iz))|headers$|appid")
_NUMBER = Annotated[int | float, WithJsonSchema({"type": "number"})]
_HINT_OF_DEFAULT: dict[type, Any] = {bool: bool, int: _NUMBER, float: _NUMBER}


class Described(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]
    function: Callable[..., Any]
    prepare: _Prepare
    """Turns a call's JSON arguments and the caller's context into the function's keywords."""


def describe(function: Callable[..., Any], context_type: type) -> Described:
    """A parameter of `context_type` is the caller's to fill, and is left out of the schema."""
    if inspect.isclass(function):
        function = _callable_of(function)
    origin = function.func if isinstance(function, functools.partial) else function
    body = origin if inspect.isroutine(origin) else type(origin).__call__
    name = getattr(origin, "__name__", None) or _text_attribute(origin, "name") or type(origin).__name__
    try:
        schema, prepare = _arguments(
            function, inspect.unwrap(origin if hasattr(origin, "__wrapped__") else body), context_type
        )
    except (NameError, SyntaxError, PydanticUserError) as error:
        reason = str(error).splitlines()[0].partition(". Set `arbitrary")[0]
        raise UsageError(f"The type hints of {name} cannot be turned into a JSON Schema: {reason}") from error
    docstrings = [
        _read(text) for text in (_own_docstring(origin), inspect.getdoc(body) if body.__doc__ else "")
    ]
    for documented in (parameter for docstring in docstrings for parameter in docstring.params):
        if documented.description and documented.arg_name in schema["properties"]:
            described = schema["properties"][documented.arg_name]
            described.setdefault("description", " ".join(documented.description.split()))
    descriptions = [
        _text_attribute(origin, "description"),
        *(docstring.description for docstring in docstrings),
        schema.pop("description", ""),
    ]
    return Described(name, next(filter(None, descriptions), "").strip(), schema, function, prepare)


def _text_attribute(source: object, name: str) -> str:
    value = getattr(source, name, "")
    return value if isinstance(value, str) else ""


def _own_docstring(origin: object) -> str:
    """Not the one that `dataclass` makes up, which lists the defaults and so perhaps a key."""
    text = (inspect.getdoc(origin) if inspect.isroutine(origin) else origin.__doc__) or ""
    return "" if text.startswith(f"{type(origin).__name__}(") else text


def _read(text: str | None) -> docstring_parser.Docstring:
    """The parser knows Google, NumPy and Sphinx style, but only with English headings and colons."""
    text = inspect.cleandoc(text or "")
    for english, heading in _HEADINGS.items():
        text = regex.sub(rf"(?m)^(?:{heading})\h*[:：]\h*$", english, text)
    return docstring_parser.parse(_ARGS.sub(lambda section: _ENTRY.sub(r"\1\2: ", section[0]), text))


def _callable_of(cls: type[Any]) -> Callable[..., Any]:
    if not any("__call__" in vars(base) for base in cls.__mro__):
        raise UsageError(f"The class {cls.__name__} needs a __call__ method to be a tool.")
    if issubclass(cls, BaseModel):
        return _fields_as_arguments(cls)
    try:
        inspect.signature(cls).bind()
    except TypeError:
        raise UsageError(f"The class {cls.__name__} takes arguments. Pass an instance of it.") from None
    instance: Callable[..., Any] = cls()
    return instance


def _fields_as_arguments(model: type[BaseModel]) -> Callable[..., Any]:
    """A Pydantic class with `__call__` is its own arguments model."""

    def call(arguments: Any) -> Any:
        return arguments()

    call.__name__, call.__doc__, call.__annotations__ = model.__name__, model.__doc__, {"arguments": model}
    return call


def _arguments(
    function: Callable[..., Any], body: Any, context_type: type
) -> tuple[dict[str, Any], _Prepare]:
    """The schema that the model sees, and the way from its JSON to the function's keywords."""
    parameters, takes_more = _parameters(function)
    # What a `partial` has fixed, such as a key, stays hidden.
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    hints = {p.name: _hint(p, body) for p in parameters if p.name not in fixed}
    hidden = [name for name, hint in hints.items() if hint in (context_type, context_type | None)]
    shown = [p for p in parameters if p.name in hints and p.name not in hidden]
    only = hints[shown[0].name] if len(shown) == 1 else None
    whole = only if inspect.isclass(only) and not get_origin(only) and issubclass(only, BaseModel) else None
    model = whole or _model_of(shown, hints, takes_more)
    fields = list(model.model_fields)

    def prepare(args: dict[str, Any], context: Any) -> dict[str, Any]:
        valid = model.model_validate_json(json.dumps(args))  # a strict model takes a date's text only as JSON
        if whole:
            return {shown[0].name: valid} | dict.fromkeys(hidden, context)
        keywords = {name: value for name, value in (valid.model_extra or {}).items() if name not in fixed}
        keywords |= {p.name: getattr(valid, field) for p, field in zip(shown, fields, strict=True)}
        return keywords | dict.fromkeys(hidden, context)

    return _schema_of(model), prepare


def _parameters(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], bool]:
    """The named parameters, and whether there is a `**kwargs`."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        raise UsageError(f"{function!r:.60} does not tell its parameters. Wrap it in a function.") from None
    if parameters and parameters[0].name == "self":  # a method, which `Tool.__get__` binds later
        del parameters[0]
    if unnamed := [p.name for p in parameters if p.kind is p.POSITIONAL_ONLY]:
        raise UsageError(f"A tool is called with keywords, but {unnamed[0]} is positional-only. Wrap it.")
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return named, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _hint(parameter: inspect.Parameter, body: Any) -> Any:
    """One at a time, since the return type or a fixed parameter may name what only a type checker imports."""
    if parameter.annotation is parameter.empty:
        return _HINT_OF_DEFAULT.get(type(parameter.default), Any)
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    hint = get_type_hints(holder, getattr(body, "__globals__", {}), include_extras=True)["hint"]
    return hint | None if parameter.default is None and inspect.isclass(hint) else hint  # `city: str = None`


def _model_of(
    parameters: list[inspect.Parameter], hints: dict[str, Any], takes_more: bool
) -> type[BaseModel]:
    # Fields go by alias, because names such as `json`, `schema` and `_id` are not free on a BaseModel.
    fields: dict[str, Any] = {
        f"field_{index}": _field(p, hints[p.name]) for index, p in enumerate(parameters)
    }
    return create_model(
        "Arguments", __config__=ConfigDict(extra="allow" if takes_more else "ignore"), **fields
    )


def _field(parameter: inspect.Parameter, hint: Any) -> tuple[Any, Any]:
    notes = (
        [note for note in get_args(hint) if isinstance(note, str)] if get_origin(hint) is Annotated else []
    )
    if notes:
        hint = Annotated[hint, Field(description=" ".join(notes))]
    default = ... if parameter.default is parameter.empty else parameter.default
    if not isinstance(default, Hashable):  # pydantic would copy it, where Python does not
        default = Field(default_factory=lambda: parameter.default)
    return Annotated[hint, Field(alias=parameter.name)], default


class _PlainSchema(GenerateJsonSchema):
    """No titles, which repeat the names, and no warning about a default that JSON cannot hold."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _schema_of(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_PlainSchema)
    if "$ref" in schema:  # a model that holds itself
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    schema.pop("title", None)
    for holder in (schema, *schema.get("$defs", {}).values()):
        for name, field in holder.get("properties", {}).items():
            if _is_secret(name, field.get("default")):
                del field["default"]
    return {"properties": {}} | schema


def _is_secret(name: str, default: object) -> bool:
    """Defaults are shown to the model and kept in traces. One that is left out still applies."""
    if not default or not isinstance(default, str | dict | list):
        return False
    return bool(_SECRET_NAME.search(name)) or without_secrets(str(default)) != str(default)
