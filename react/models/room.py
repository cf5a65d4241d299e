"""Fit a prompt and its reply into the window."""

import re
from collections.abc import Generator, Sequence

from react.events import Message
from react.models.base import Request
from react.models.discovery import OLLAMA_WINDOW, Survey
from react.models.exchange import Exchange, count, dig
from react.models.facts import Facts, Options
from react.models.faults import Fault, read_fault
from react.text.tokens import corrected, count_messages

LEAST_ROOM = 128  # tokens that a prompt must leave for the reply
MARGIN = 1.1  # for the error of our token estimate
_TEMPLATE_TOKENS = 16  # what a chat template adds to a message, at most
_COUNTS_REPLY = re.compile(r"max_\w*tokens|(in|for) the (completion|output)|output tokens")
_PROMPT_SIZE = re.compile(r"(\d{1,9}) (?:in the messages|input tokens|of text input|tokens from the input)")


class Room:
    """The window as one call sees it."""

    def __init__(self, options: Options, facts: Facts, request: Request) -> None:
        self.options, self.facts, self.request = options, facts, request
        self.highest_limit = facts.highest_limit
        self._estimate = 0
        self._size = 0
        """The prompt's tokens. Not counted while the window is far away."""

    @property
    def window(self) -> int | None:
        return self.facts.window or (OLLAMA_WINDOW if self.facts.drops_messages else None)

    def ceiling(self) -> int:
        """The highest token limit that the endpoint and the window allow."""
        if window := self.facts.window:
            return min(self.highest_limit, max(window - self._size, LEAST_ROOM))
        return self.highest_limit

    def check(self, survey: Survey) -> Generator[Exchange, None, bool]:
        """False if the server would take the prompt and silently drop part of it."""
        facts, messages = self.facts, self.request.messages
        if facts.can_rehearse and (fits := (yield from self._ask_ollama(survey))) is not None:
            return fits
        if facts.server == "ollama" and facts.drops_messages and facts.window is None:
            yield from survey.read_ollama()
        window = self.window
        if window and 3 * sum(len(message["content"]) + 4 for message in messages) + facts.limit > window:
            self._count()
        return not (window and facts.drops_messages and window - self._size < LEAST_ROOM)

    def shrink(self, limit: int, overflow: Fault) -> bool:
        """Some servers count the reply's limit with the prompt. True if a lower limit may be enough."""
        self.facts.narrow(overflow.window)
        self._count()
        if stated := _PROMPT_SIZE.search(overflow.message):
            self._size = max(self._size, int(stated[1]))
        room = self.facts.window - self._size if self.facts.window else limit
        self.highest_limit = room if room < limit else limit // 2
        counts_reply = overflow.kind == "allowance" or _COUNTS_REPLY.search(overflow.message)
        return bool(counts_reply) and self.highest_limit >= LEAST_ROOM

    def learn(self, prompt_tokens: int) -> None:
        if self._estimate:
            self.facts.scale = corrected(self.facts.scale, self._estimate, prompt_tokens)
        if self.facts.can_rehearse:
            self.facts.counted = list(self.request.messages), prompt_tokens

    def _count(self) -> None:
        self._estimate = self._estimate or count_messages(self.request.messages)
        self._size = max(self._size, round(self._estimate * max(self.facts.scale, 1) * MARGIN))

    def _ask_ollama(self, survey: Survey) -> Generator[Exchange, None, bool | None]:
        """No estimate is safe for every tokenizer, but Ollama's own API can refuse what does not fit.

        The rehearsal loads the model and fills the prompt cache, so the real request starts at once.
        """
        facts, request = self.facts, self.request
        self._count()
        if (most := self._at_most(request.messages)) and most + 4 * LEAST_ROOM <= (self.window or 0):
            self._size = min(self._size, most)
            return True
        body = {"model": self.options.model, "messages": list(request.messages), "stream": False}
        body |= {"truncate": False, "options": {"num_predict": 1}}
        url = facts.address.root("/api/chat")
        rehearsal = Exchange(facts.address, url, body, request.deadline, self.options.timeout)
        yield rehearsal
        yield from survey.read_ollama()
        if size := count(dig(rehearsal.json(), "prompt_eval_count")):
            self._size = size
            return facts.window is None or facts.window - size >= LEAST_ROOM
        return False if read_fault(rehearsal.status, rehearsal.json()).kind == "overflow" else None

    def _at_most(self, messages: Sequence[Message]) -> int | None:
        """A token is at least a byte, and what the server has counted needs no guess."""
        if self.facts.counted is None:
            return None
        known, size = self.facts.counted
        if list(messages[: len(known)]) != known:
            known, size = [], LEAST_ROOM
        return size + sum(
            len(m["content"].encode(errors="replace")) + _TEMPLATE_TOKENS for m in messages[len(known) :]
        )
