"""What the engine asks of a model."""

from collections.abc import AsyncGenerator, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from react.events import Message, Usage
from react.levers.prefill import Prefill

CUT_OFF = ("length", "model_length", "max_tokens")
"""The values of `finish_reason` by which servers say that the token limit ended a reply."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[Message]
    stream: bool = False
    """Whether anyone is waiting for chunks."""
    max_tokens: int | None = None
    """A ceiling on top of the model's own limit for a reply."""
    deadline: float | None = None
    """On the `time.monotonic` clock. Past it the model raises `OutOfTime`."""
    grammar: str | None = None
    """GBNF for the reply, to be used where the server takes one."""
    prefill: Prefill | None = None
    """Lets a tiny model be sent its steps as one reply to continue, where the grammar is used."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    """Such as `temperature` or `seed`, in place of the model's own."""


@dataclass(frozen=True, slots=True)
class Chunk:
    """A piece of a reply. `thinking` is reasoning that the server kept apart from the text."""

    text: str = ""
    thinking: str = ""


@dataclass(frozen=True, slots=True)
class Restart:
    """The chunks so far are void: the reply starts again."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    thinking: str = ""
    truncated: bool = False
    """The token limit cut it short."""
    usage: Usage | None = None
    """None if the server reported none; the engine then estimates it."""
    model: str = ""
    """Who answered, if that was a fallback model."""
    requests: int = 1
    """How many requests `usage` adds up, each with the whole prompt."""


Piece = Chunk | Restart | Reply


@dataclass(frozen=True, slots=True)
class Prices:
    """The price of a million tokens. Cached tokens cost the same as fresh ones unless `cached` is given."""

    prompt: float
    completion: float
    cached: float | None = None

    def cost(self, usage: Usage) -> float:
        fresh = usage.prompt_tokens - usage.cached_tokens
        cached = usage.cached_tokens * (self.prompt if self.cached is None else self.cached)
        return (fresh * self.prompt + cached + usage.completion_tokens * self.completion) / 1e6


@runtime_checkable
class Model(Protocol):
    """Both methods yield any number of chunks, then the whole reply. Closing one ends its request.

    They raise `ContextOverflow`, `OutOfTime`, or `ModelError` for any other failure.
    """

    name: str
    window: int | None
    """The context size in tokens, once it is known."""
    prices: Prices | None

    def complete(self, request: Request) -> Generator[Piece, None, None]: ...

    def acomplete(self, request: Request) -> AsyncGenerator[Piece, None]: ...


def shared_start(old: Sequence[Message], new: Sequence[Message]) -> int:
    """How many messages two prompts have in common before they first differ."""
    if new[: len(old)] == old:  # the usual case, and quick, since these are the same objects
        return len(old)
    differences = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))
