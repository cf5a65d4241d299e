"""Ask a server what it is and how large its window is. Any answer, or none, is fine."""

import re
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

from react.models.dialect import GRAMMAR_FIELDS
from react.models.exchange import Exchange, Pause, check_deadline, count, dig, items
from react.models.facts import Facts, Options
from react.models.providers import PROVIDERS

PATIENCE = 2.0  # seconds for one question
OLLAMA_WINDOW = 4096  # its default on most machines
TINY = 2.5e9  # parameters, up to which a model does better when it continues one reply
_WINDOW_FIELDS = [
    ("max_model_len",),  # vLLM, SGLang
    ("meta", "n_ctx"),  # llama.cpp
    ("max_context_length",),  # Mistral
    ("context_window",),  # Groq
    ("top_provider", "context_length"),  # OpenRouter
    ("context_length",),
]
_THINKING_TEMPLATE = re.compile(r"think|reasoning|<\|channel", re.IGNORECASE)
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d{1,3})x|e)?(\d{1,4}(?:\.\d+)?)([mbt])(?![a-z\d])")


def parameters_in(name: object) -> float:
    """The size in a name such as `qwen3:1.7b` or `8x7B`, or 0. In `30B-A3B` the whole model counts."""
    units = {"m": 1e6, "b": 1e9, "t": 1e12}
    found = _SIZE.findall(str(name).lower())
    size = max((int(experts or 1) * float(each) * units[unit] for experts, each, unit in found), default=0)
    return size if size > 2e7 else 0  # `1M` is a context window


@dataclass(slots=True)
class Survey:
    options: Options
    facts: Facts
    deadline: float | None
    _failure: str = ""

    def once(self) -> Iterator[Exchange | Pause]:
        """Of many runs that start together, one asks and the others wait for it."""
        facts, pause = self.facts, 0.01
        while facts.surveying and pause < 2 * PATIENCE:
            check_deadline(self.deadline, pause)
            yield Pause(pause)
            pause *= 1.5
        if facts.surveyed:
            return
        facts.surveying = True
        try:
            yield from self._survey()
            check_deadline(self.deadline)
            facts.surveyed = self._failure != "unreachable"  # it may be up by the next call
        finally:
            facts.surveying = False

    def _survey(self) -> Iterator[Exchange]:
        facts, provider = self.facts, self.facts.address.provider
        if provider == PROVIDERS["fireworks"]:
            facts.server = "fireworks"
        if provider and not provider.lists_window:
            return
        told = yield from self._read_list()
        if provider or facts.server in ("vllm", "sglang"):
            return
        if facts.server == "llamacpp" or not told:
            told = yield from self._read_llamacpp()
        if not (told or facts.server) and (yield from self.read_ollama()) and facts.drops_messages:
            version = dig((yield from self._ask(facts.address.root("/api/version"))), "version")
            facts.can_rehearse = [int(part) for part in re.findall(r"\d{1,4}", str(version))] >= [0, 13]
            if not facts.parameters:  # it is not loaded yet
                self._ollama_entries(dig((yield from self._ask(facts.address.root("/api/tags"))), "models"))
        if not (told or facts.server):
            yield from self._read_lm_studio()

    def _read_list(self) -> Generator[Exchange, None, bool]:
        address = self.facts.address
        listed = yield from self._ask(address.models)
        entries = items(dig(listed, "data"))
        entry = next(
            (e for e in entries if self.options.model in (dig(e, "id"), *items(dig(e, "aliases")))), None
        )
        owner = dig(entry or dig(entries, 0), "owned_by")
        if isinstance(owner, str) and owner in GRAMMAR_FIELDS:
            self.facts.server = owner
            if entry is None and len(entries) == 1:  # such a server may answer to any name
                entry = entries[0]
        exact = count(dig(entry, "meta", "n_params"))  # llama.cpp
        self.facts.continues = 0 < exact <= TINY
        self.facts.parameters = exact or parameters_in(dig(entry, "root"))  # vLLM's name behind an alias
        window = next(filter(None, (count(dig(entry, *path)) for path in _WINDOW_FIELDS)), 0)
        self.facts.narrow(window)
        if dig(entry, "top_provider") is not None or address.provider == PROVIDERS["openrouter"]:
            self.facts.drops_messages = 0 < window <= 8192
        return window > 0

    def _read_llamacpp(self) -> Generator[Exchange, None, bool]:
        facts = self.facts
        props = yield from self._ask(facts.address.root("/props"))
        if dig(props, "role") == "router":
            props = yield from self._ask(facts.address.root("/props", model=self.options.model))
        if not (window := count(dig(props, "default_generation_settings", "n_ctx"))):
            return False
        facts.server = "llamacpp"
        facts.narrow(window)
        template = dig(props, "chat_template")
        if isinstance(template, str) and _THINKING_TEMPLATE.search(template):
            # A template with thinking switched off closes the tag itself.
            body = {
                "model": self.options.model,
                "messages": [{"role": "user", "content": "?"}],
                **self.options.extra_body,
            }
            rendered = yield from self._ask(facts.address.root("/apply-template"), body)
            if str(dig(rendered, "prompt")).rstrip().endswith("</think>"):
                facts.grammar_fits = True
        elif template:
            facts.grammar_fits = True
        return True

    def read_ollama(self) -> Generator[Exchange, None, bool]:
        """Ollama tells the window only of a model that is loaded."""
        loaded = dig((yield from self._ask(self.facts.address.root("/api/ps"))), "models")
        if not isinstance(loaded, list):
            return False
        self.facts.server = "ollama"
        self.facts.drops_messages = not self.options.model.endswith((":cloud", "-cloud"))
        for entry in self._ollama_entries(loaded):
            self.facts.narrow(count(dig(entry, "context_length")) or OLLAMA_WINDOW)
        return True

    def _ollama_entries(self, listed: Any) -> list[Any]:
        names = (self.options.model.lower(), f"{self.options.model.lower()}:latest")
        ours = [e for e in items(listed) if str(dig(e, "name") or dig(e, "model")).lower() in names]
        self.facts.parameters = (
            parameters_in(dig(ours, 0, "details", "parameter_size")) or self.facts.parameters
        )
        return ours

    def _read_lm_studio(self) -> Iterator[Exchange]:
        listed = yield from self._ask(self.facts.address.root("/api/v1/models"))
        for entry in items(dig(listed, "models")):
            for instance in items(dig(entry, "loaded_instances")):
                if self.options.model in (dig(entry, "key"), dig(instance, "id")):
                    self.facts.narrow(count(dig(instance, "config", "context_length")))

    def _ask(self, url: str, body: dict[str, Any] | None = None) -> Generator[Exchange, None, Any]:
        if self._failure in ("unreachable", "silent", "late"):
            return None
        deadline = min(time.monotonic() + PATIENCE, self.deadline or float("inf"))
        exchange = Exchange(self.facts.address, url, body, deadline)
        yield exchange
        self._failure = exchange.failure
        return exchange.json() if exchange.status == 200 else None
