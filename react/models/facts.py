"""What an endpoint was told, and what it has learned."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from react.events import Message
from react.models.dialect import Quirk
from react.models.providers import Address


@dataclass(frozen=True, slots=True)
class Options:
    model: str
    temperature: float | None
    extra_body: dict[str, Any]
    cache_control: bool
    max_retries: int
    timeout: float


@dataclass(slots=True)
class Facts:
    """Shared by all calls without a lock: at worst, two of them learn the same thing."""

    address: Address
    limit: int
    """The token limit to ask for."""
    highest_limit: int
    window: int | None = None
    quirks: frozenset[Quirk] = frozenset()

    server: str = ""
    parameters: float = 0
    """The model's size, as the server tells it."""
    surveyed: bool = False
    surveying: bool = False
    drops_messages: bool = False
    """It shortens a long prompt without a word."""
    can_rehearse: bool = False
    """It can be asked whether a prompt fits."""
    counted: tuple[Sequence[Message], int] | None = field(default=None, repr=False)
    """The newest prompt of such a server, and its exact size."""
    scale: float = 1.0
    """The server's count of a prompt's tokens, over our estimate."""

    grammar_fits: bool | None = None
    """Whether a grammar leaves the model's thinking free. None until something shows it."""
    continues: bool = False
    """The model is tiny, and its server lets it continue a reply."""
    starts_in_thinking: bool = False
    """Its chat template opens `<think>`, so text is thinking until `</think>`."""
    blanks: int | None = 0
    """Empty replies so far. None once the model has said anything."""
    rests_until: float = 0.0
    """It was down, and until this `time.time()` its fallbacks go first."""

    def narrow(self, window: int | None) -> None:
        if window:
            self.window = min(window, self.window or window)
