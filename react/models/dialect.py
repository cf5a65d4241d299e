"""How endpoints differ in what they accept: the refusals we know, and the request that avoids them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from react.events import Message
from react.models.base import Prefill
from react.models.faults import Fault

Quirk = Literal[
    "no_temperature",
    "no_max_tokens",
    "no_max_completion_tokens",
    "no_stream_options",
    "only_stream",
    "no_stream",
    "alternate_roles",
    "no_system_role",
    "no_cache_control",
    "no_prefill",
    "no_grammar",
    "few_logprobs",
    "no_logprobs",
]

# What a refusal that calls for each quirk says, in its message or its `param`.
SIGNS: dict[Quirk, str] = {
    "no_temperature": r"temperature",
    "no_max_tokens": r"max_?tokens",
    "no_max_completion_tokens": r"max_?completion_?tokens",
    "no_stream_options": r"stream_?options|include_?usage",
    "only_stream": r"\bstream(ing)?\b",
    "no_stream": r"\bstream(ing)?\b",
    "alternate_roles": r"alternat|\broles?\b|system message|successive|consecutive|either content|non-?empty",
    "no_system_role": r"alternat|\broles?\b|\bsystem\b|developer instruction",
    "no_cache_control": r"cache_?control|\bcontent\b",
    "no_prefill": r"prefill|assistant",
    "no_grammar": r"grammar|structured_?outputs|ebnf|response_?format|guided",
    "few_logprobs": r"top_?logprobs",
    "no_logprobs": r"log.?prob",
}

GRAMMAR_FIELDS: dict[str, Callable[[str], dict[str, Any]]] = {
    "llamacpp": lambda grammar: {"grammar": grammar},
    "vllm": lambda grammar: {"structured_outputs": {"grammar": grammar}},
    "sglang": lambda grammar: {"ebnf": grammar},
    "fireworks": lambda grammar: {"response_format": {"type": "grammar", "grammar": grammar}},
}


@dataclass(slots=True)
class Wish:
    """The request that we would send if the endpoint accepted everything."""

    model: str
    messages: Sequence[Message]
    stream: bool
    temperature: float | None
    limit: int
    cache_control: bool
    grammar: dict[str, Any]
    extra: dict[str, Any]
    prefill: Prefill | None = None
    odds: bool = False

    def body(self, quirks: frozenset[Quirk]) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": self._messages(quirks)}
        if self.temperature is not None and "no_temperature" not in quirks:
            body["temperature"] = self.temperature
        if "no_max_tokens" not in quirks:  # the older name first: some servers silently ignore the newer
            body["max_tokens"] = self.limit
        elif "no_max_completion_tokens" not in quirks:
            body["max_completion_tokens"] = self.limit
        if "only_stream" in quirks or (self.stream and "no_stream" not in quirks):
            body["stream"] = True
            if "no_stream_options" not in quirks:
                body["stream_options"] = {"include_usage": True}
        if "no_grammar" not in quirks:
            body |= self.grammar
        if self.odds and "no_logprobs" not in quirks:
            body |= {"logprobs": True, "top_logprobs": 5 if "few_logprobs" in quirks else 20}
        return body | self.extra

    def remedy(self, fault: Fault, quirks: frozenset[Quirk]) -> Quirk | None:
        """The quirk that the refusal names first, among those that would change the request."""
        sent = self.body(quirks)
        return next((quirk for quirk in _suspects(fault) if self.body(quirks | {quirk}) != sent), None)

    def _messages(self, quirks: frozenset[Quirk]) -> list[Any]:
        messages: list[Any] = list(self.messages)
        if self.prefill and self.grammar and not quirks & {"no_prefill", "no_grammar"}:
            messages = self.prefill.as_one_reply(messages)
        if "alternate_roles" in quirks or "no_system_role" in quirks:
            messages = _alternating(messages, keep_system="no_system_role" not in quirks)
        if self.cache_control and "no_cache_control" not in quirks and messages[0]["role"] == "system":
            part = {"type": "text", "text": messages[0]["content"], "cache_control": {"type": "ephemeral"}}
            messages[0] = {"role": "system", "content": [part]}
        return messages


def _suspects(fault: Fault) -> Iterator[Quirk]:
    text = f"{fault.param} {fault.message[:2000]}".lower()
    places = {quirk: found.start() for quirk, sign in SIGNS.items() if (found := re.search(sign, text))}
    yield from sorted(places, key=places.__getitem__)
    if fault.status in (400, 422):  # a refusal that names no field may be about one that we added unasked
        yield from ("no_logprobs", "no_prefill", "no_grammar")
        if not places or re.search(r"extra|unknown|unrecogni|unexpected", text):
            yield "no_stream_options"


def _alternating(messages: Sequence[Message], keep_system: bool) -> list[Message]:
    """At most one system message, then user and assistant by turns, none of them empty."""
    merged: list[Message] = []
    for message in messages:
        role, content = message["role"], message["content"]
        opening = not merged or merged[-1]["role"] == "system"
        if not content.strip():
            continue
        if role == "system" and not (keep_system and opening):
            role = "user"
        if role == "assistant" and opening:
            merged.append({"role": "user", "content": "…"})
        if merged and merged[-1]["role"] == role:
            content = f"{merged.pop()['content']}\n\n{content}"
        merged.append({"role": role, "content": content})
    return merged or list(messages)
