"""`--model human`: a person at the terminal reads each prompt and types the reply."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Sequence
from itertools import takewhile
from operator import eq

from rich.console import Console

from react.errors import ModelError
from react.events import Message
from react.models.base import Prices, Reply, Request
from react.models.request import check_deadline
from react.text.escaping import printable

_STYLES = {"system": "magenta", "user": "green", "assistant": "cyan"}


class Human:
    """Prompts go to stderr. A reply is the lines of stdin up to an empty one."""

    name = "human"

    def __init__(self, window: int | None = None, prices: Prices | None = None) -> None:
        self.window, self.prices = window, prices
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._seen: Sequence[Message] = ()

    def complete(self, request: Request) -> Generator[Reply, None, None]:
        yield self._answer(request)

    async def acomplete(self, request: Request) -> AsyncGenerator[Reply, None]:
        yield await asyncio.to_thread(self._answer, request)

    def _answer(self, request: Request) -> Reply:
        self._show(request.messages)
        self._console.rule("You are the model. Type a reply, then an empty line", style="yellow")
        text = _read_reply()
        check_deadline(request.deadline)
        return Reply(text)

    def _show(self, messages: Sequence[Message]) -> None:
        """A model is sent everything each time. A person has the earlier part on the screen."""
        same = sum(takewhile(bool, map(eq, self._seen, messages[:-1])))
        self._console.rule(f"The prompt: {same} as before, {len(messages) - same} new", style="yellow")
        for message in messages[same:]:
            self._console.print(f"[{message['role']}]", style=f"bold {_STYLES[message['role']]}")
            self._console.print(printable(message["content"]))
        self._seen = list(messages)


def _read_reply() -> str:
    lines: list[str] = []
    while True:
        try:
            line = input().removeprefix("\ufeff").removesuffix("\r")
        except EOFError:
            if not lines:
                raise ModelError("The input ended, and the run needs another reply.") from None
            break
        if line.strip():
            lines.append(line)
        elif lines:
            break
    return "\n".join(lines)
