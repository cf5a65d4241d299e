"""A tool: a name, one JSON Schema and something to call."""

import inspect
import itertools
import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MethodType
from typing import Any, TypedDict, Unpack, overload

from react.errors import UsageError

MAX_YIELDED = 10_000


class Context(Mapping[str, Any]):
    """What the caller passed as `context=`. The model can neither see nor set a parameter of this type."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self._values = dict(values or {})

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def _unchanged(args: dict[str, Any], context: Context) -> dict[str, Any]:
    return args


def _is_method(function: object) -> bool:
    """Whether it still waits for its `self`."""
    return inspect.isfunction(function) and list(inspect.signature(function).parameters)[:1] == ["self"]


@dataclass(frozen=True, eq=False)
class Tool:
    """Build one with `@tool`, or directly from a JSON Schema and a function that takes keywords."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object"})
    function: Callable[..., Any] | None = None
    read_only: bool = False
    """The one switch that lets a call run concurrently, be retried, be cached or be run again."""
    approval: bool = False
    """Whether a person must approve each call."""
    timeout: float | None = None
    """Seconds a call may take, in place of the agent's `tool_timeout`."""
    examples: Sequence[dict[str, Any]] = ()
    """Arguments of good calls, shown to the model."""
    prepare: Callable[[dict[str, Any], Context], dict[str, Any]] = field(default=_unchanged, repr=False)
    """Turns a call's JSON arguments into the function's keywords."""
    volatile: bool = False
    """Its result changes by the moment, as a clock's does, so it is never cached."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A decorated function can still be called as it was."""
        if self.function is None:
            raise UsageError(f"The tool {self.name} has a schema but no function.")
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """`@tool` on a method gives each instance a tool of its own."""
        if instance is None or not _is_method(self.function):
            return self
        assert self.function is not None
        return replace(self, function=MethodType(self.function, instance))

    @property
    def spec(self) -> dict[str, Any]:
        """The tool as a tools file lists it."""
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


ToolLike = Tool | Callable[..., Any] | Mapping[str, Any]


class Options(TypedDict, total=False):
    name: str
    description: str
    read_only: bool
    volatile: bool
    approval: bool
    timeout: float | None
    examples: Sequence[dict[str, Any]]


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[Options]) -> Tool: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[Options]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a tool of a function or a callable class, described by its type hints and docstring."""
    if function is None:
        return lambda function: tool(function, **options)
    if isinstance(function, Tool):
        return replace(function, **options)
    if not callable(function):
        raise UsageError(f"@tool takes a function, and options by keyword: @tool(name={function!r:.60}).")
    from react.schema.hints import describe  # imports pydantic, which `react parse` does not need

    described = replace(Tool(**describe(function, Context)._asdict()), **options)
    if described.name == "<lambda>":
        raise UsageError('A lambda has no name for the model to call. Use tool(lambda ...: ..., name="...").')
    return described


def as_tool(candidate: ToolLike) -> Tool:
    """Accept a tool, a plain function, or a description as in a tools file or an OpenAI request."""
    if isinstance(candidate, Tool):
        return candidate
    if isinstance(candidate, Mapping):
        function = candidate.get("function") if callable(candidate.get("function")) else None
        spec = candidate if function else candidate.get("function", candidate)
        if not isinstance(spec, Mapping) or not isinstance(spec.get("name"), str):
            raise UsageError('A tool\'s description needs a "name".')
        # OpenAI, Anthropic and MCP each have their own word for it.
        schemas = (spec.get(key) for key in ("parameters", "input_schema", "inputSchema"))
        parameters = next(filter(None, schemas), {"type": "object"})
        return Tool(spec["name"], spec.get("description") or "", parameters, function)
    if callable(candidate):
        return tool(candidate)
    kind = "module" if inspect.ismodule(candidate) else type(candidate).__name__
    raise UsageError(f"A tool must be a function or a Tool, not a {kind}: {candidate!r:.60}")


def by_name(candidates: Iterable[ToolLike]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for found in map(as_tool, candidates):
        if _is_method(found.function):
            raise UsageError(f"{found.name} is a method. Take it from an instance, not from the class.")
        if tools.setdefault(found.name, found) is not found:
            raise UsageError(f"Two tools are named {found.name}. Rename one with tool(..., name=...).")
    return tools


def read_out(function: Callable[[], Any]) -> Any:
    """A generator or a cursor does its work only as it is read, so reading it is part of the call."""
    result = function()
    if isinstance(result, Iterator):
        return list(itertools.islice(result, MAX_YIELDED))
    return _gathered(result) if isinstance(result, AsyncIterator) else result


async def _gathered(source: AsyncIterator[Any]) -> list[Any]:
    items = []
    async for item in source:
        items.append(item)
        if len(items) == MAX_YIELDED:
            break
    return items


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    from pydantic_core import to_jsonable_python  # which `react parse` does not need

    try:
        plain = to_jsonable_python(value, fallback=str)
    except ValueError:  # it holds itself, or bytes that are not text
        return repr(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
