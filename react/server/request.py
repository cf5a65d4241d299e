"""Read a chat-completions request, and refuse what cannot be honoured."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, model_validator

from react.errors import ReactError
from react.schema.json_schema import Schema, flatten
from react.schema.signature import MAX_DEPTH
from react.server.response import Failure, invalid

MAX_MESSAGES, MAX_TOOLS = 4096, 512
MAX_SCHEMA_VALUES = 100_000  # with every `$ref` written out, as the prompt needs them
MAX_SCHEMA_DEPTH = 64

# Fields that would change the reply and are not supported, each with the values that ask for nothing.
_UNSUPPORTED: dict[str, tuple[Any, ...]] = {
    "n": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "logit_bias": ({},),
    "functions": ([],),
    "function_call": ("none",),
    "modalities": (["text"],),
    "audio": (),
    "web_search_options": (),
}
_SAMPLING = ("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty")
_Penalty = Annotated[float, Field(ge=-2, le=2)]


class Function(BaseModel):
    name: str = Field(pattern=r"^[\w.:/-]{1,128}$")
    description: str | None = None
    parameters: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _has_named_parameters(self) -> "Function":
        if not isinstance((self.parameters or {}).get("properties") or {}, dict):
            raise ValueError("this is not a valid JSON Schema, since properties is not an object")
        return self


class ClientTool(BaseModel):
    type: Literal["function"] = "function"
    function: Function


class AllowedTools(BaseModel):
    mode: Literal["auto", "required"]
    tools: list[ClientTool]


class ToolChoice(BaseModel):
    function: Function | None = None
    allowed_tools: AllowedTools | None = None


class JsonSchema(BaseModel):
    definition: dict[str, Any] = Field({}, alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel, extra="allow"):
    messages: list[dict[str, Any]] = Field(max_length=MAX_MESSAGES)
    tools: list[ClientTool] = Field([], max_length=MAX_TOOLS)
    tool_choice: Literal["none", "auto", "required"] | ToolChoice = "auto"
    parallel_tool_calls: bool = True
    response_format: ResponseFormat = ResponseFormat(type="text")
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    stop: str | Annotated[list[str], Field(max_length=16)] = []
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = None
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    user: Any = None
    session: str | None = Field(None, min_length=1, max_length=128)
    """Our one addition: the server keeps the history under this name."""

    @classmethod
    def read(cls, body: bytes) -> "ChatRequest":
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            param = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
            raise invalid(param or "body", f"{param or 'The body'}: {first['msg']}.") from error

    @model_validator(mode="before")
    @classmethod
    def _supported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        body = {name: value for name, value in body.items() if value is not None}
        for name, harmless in _UNSUPPORTED.items():
            if name in body and body[name] not in harmless:
                advice = "Use tools and tool_choice." if name.startswith("function") else "Leave it out."
                raise Failure(400, "unsupported_parameter", f"{name} is not supported. {advice}", name)
        return body

    @property
    def digest(self) -> str:
        """The same for a request that is sent again, streamed or not."""
        fields = self.model_dump(exclude={"stream", "stream_options"})
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()

    @property
    def sampling(self) -> dict[str, Any]:
        return {name: value for name in _SAMPLING if (value := getattr(self, name)) is not None}

    @property
    def reply_limit(self) -> int | None:
        return self.max_completion_tokens or self.max_tokens

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted.type != "json_schema":
            return {"type": "object"} if wanted.type == "json_object" else None
        if wanted.json_schema is None:
            raise invalid("response_format", "A response_format of the type json_schema needs json_schema.")
        return wanted.json_schema.definition

    def chosen_tools(self) -> tuple[list[Function], bool]:
        """The client's tools that `tool_choice` allows, and whether one of them must be called."""
        functions = {tool.function.name: tool.function for tool in self.tools}
        if len(functions) < len(self.tools):
            raise invalid("tools", "Two tools have the same name.")
        match self.tool_choice:
            case str(mode):
                names = [] if mode == "none" else list(functions)
            case ToolChoice(function=Function(name=name)):
                names, mode = [name], "required"
            case ToolChoice(allowed_tools=AllowedTools(mode=mode, tools=allowed)):
                names = [tool.function.name for tool in allowed]
            case _:
                raise invalid("tool_choice", "tool_choice must be none, auto, required, or name a function.")
        if unknown := [name for name in names if name not in functions]:
            raise invalid("tool_choice", f"tool_choice names {unknown[0]}, which is not in tools.")
        if mode == "required" and not names:
            raise invalid("tool_choice", "tool_choice asks for a call, but there are no tools.")
        return [function for name, function in functions.items() if name in names], mode == "required"


@contextmanager
def checking(param: str, schemas: Iterable[Schema]) -> Iterator[None]:
    """The engine trusts a schema, so refuse those that are too large, and any that make the block fail."""
    depths = (depth for schema in schemas for depth in _depths(schema, schema, 0, ()))
    try:
        for count, depth in enumerate(islice(depths, MAX_SCHEMA_VALUES + 1)):
            if count == MAX_SCHEMA_VALUES or depth > MAX_SCHEMA_DEPTH:
                raise invalid(param, f"{param}: the JSON Schema is too large or too deeply nested.")
        yield
    except ReactError:  # such as a broken template, which is no fault of the schema
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise invalid(param, f"{param}: this is not a valid JSON Schema ({error}).") from error


def _depths(value: Any, root: Schema, depth: int, followed: tuple[Any, ...]) -> Iterator[int]:
    """The depth of each value. A few lines of `$ref` can stand for millions."""
    yield depth
    if isinstance(value, dict):
        target = value.get("$ref")
        if isinstance(target, str) and target not in followed and len(followed) <= MAX_DEPTH:
            yield from _depths(flatten({"$ref": target}, root), root, depth, (*followed, target))
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _depths(inner, root, depth + 1, followed)
