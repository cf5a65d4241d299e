"""One model call from first request to reply, with no I/O: it yields what to send and reads the result."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

from react.errors import ContextOverflow, ModelError, OutOfTime
from react.events import Usage
from react.models.base import Chunk, Reply, Request, Restart
from react.models.dialect import GRAMMAR_FIELDS, Wish
from react.models.discovery import OLLAMA_WINDOW, Facts, Survey
from react.models.exchange import Exchange, Pause, check_time
from react.models.faults import Fault
from react.models.reading import Completion, attempted_call
from react.text import printable
from react.tokens import count_messages, count_tokens

Step = Exchange | Pause | Chunk | Restart | Reply

LEAST_ROOM = 128  # tokens that a prompt must leave for the reply
MARGIN = 1.1  # for the error of our token estimate
_ONLY_THINKING = re.compile(r"\s*(<think>((?!</think>).)*+(</think>)?\s*)?", re.DOTALL)
_COUNTS_REPLY = re.compile(
    r"max_(completion_)?tokens|in the (completion|output)|output tokens|for the completion"
)
_ADVICE = {
    "quota": "has no quota or credit left for this key",
    "allowance": "allows fewer tokens a minute than this one request needs",
    "overflow": "cannot fit the prompt in its context window",
    "filter": "blocked the request with its content filter",
    "key": "did not accept the API key (set {variable}, or pass api_key)",
    "missing": "was not found (check the model's name and the base URL)",
    "refusal": "refused the request",
    "busy": "failed",
}


@dataclass(frozen=True, slots=True)
class Settings:
    model: str
    temperature: float | None
    extra_body: dict[str, Any]
    cache_control: bool
    max_retries: int
    timeout: float


class Call:
    def __init__(self, settings: Settings, facts: Facts, request: Request) -> None:
        self.settings, self.facts, self.request = settings, facts, request
        self.address = facts.address
        self.quirks = facts.quirks
        self.highest_limit = facts.highest_limit
        self.failures = 0
        self.wasted = Usage()
        self.estimate = 0
        """Of the prompt's tokens. It stays 0 while the window is far away."""

    def steps(self) -> Generator[Step, None, None]:
        yield from self._prepare()
        while True:
            check_time(self.request.deadline)
            wish = self._wish()
            completion = Completion(
                self.address,
                self.address.api("/chat/completions"),
                wish.body(self.quirks),
                self.request.deadline,
                self.settings.timeout,
                self.settings.max_retries - self.failures,
            )
            yield completion
            fault = completion.conclude()
            if fault is None or fault.generation is not None:
                if reply := self._accept(completion, wish, fault):
                    yield from self._deliver(reply, completion)
                    return
            else:
                yield from self._recover(completion, wish, fault)
            self.wasted += completion.usage or (Usage() if fault else self._guess_usage(completion))
            if completion.shown:
                yield Restart()

    def _prepare(self) -> Iterator[Step]:
        facts, address = self.facts, self.address
        if address.provider and not address.headers.keys() & {"authorization", "api-key", "x-api-key"}:
            raise self._error(f"needs an API key: set {address.key_variable}, or pass api_key")
        survey = Survey(facts, self.settings.model, self.settings.extra_body, self.request.deadline)
        if not facts.surveyed:
            yield from survey.once()
        elif facts.server == "ollama" and facts.window is None:
            yield from survey.read_ollama()
        window = facts.window or (OLLAMA_WINDOW if facts.drops_messages else None)
        if window and 3 * sum(len(m["content"]) + 4 for m in self.request.messages) + facts.limit > window:
            self.estimate = count_messages(self.request.messages)
            if facts.drops_messages and self._room(window) < LEAST_ROOM:
                raise self._overflow(f"would drop part of the prompt to fit its {window} tokens", window)

    def _room(self, window: int) -> int:
        return window - round(self.estimate * self.facts.scale * MARGIN)

    def _ceiling(self) -> int:
        """The highest token limit that the endpoint, the window and the caller allow."""
        ceiling = self.highest_limit
        if self.facts.window:
            ceiling = min(ceiling, max(self._room(self.facts.window), LEAST_ROOM))
        if self.request.max_tokens is not None:
            ceiling = min(ceiling, self.request.max_tokens - self.wasted.total_tokens)
        return max(ceiling, 1)

    def _wish(self) -> Wish:
        settings, facts, request = self.settings, self.facts, self.request
        constrained = request.grammar and facts.grammar_fits and facts.server in GRAMMAR_FIELDS
        return Wish(
            settings.model,
            request.messages,
            request.stream,
            settings.temperature,
            min(facts.limit, self._ceiling()),
            settings.cache_control,
            GRAMMAR_FIELDS[facts.server](request.grammar) if constrained else {},
            settings.extra_body,
        )

    def _accept(self, completion: Completion, wish: Wish, fault: Fault | None) -> Reply | None:
        """The reply, or None if asking again will get a better one."""
        text = attempted_call(fault.generation or "") if fault else completion.text
        thinking, facts = completion.thinking, self.facts
        self._check_not_filtered(completion, text)
        self._learn(completion, text)
        truncated = completion.finish in ("length", "model_length", "max_tokens")
        empty = _ONLY_THINKING.fullmatch(text) is not None
        if empty and thinking and wish.grammar and facts.server == "llamacpp":
            return None  # the grammar bound the thinking, and is now switched off
        if truncated and (empty or thinking or "</think>" in text):
            facts.limit = max(facts.limit, min(max(4 * wish.limit, 4096), facts.highest_limit))
            spent = (completion.usage or self._guess_usage(completion)).total_tokens
            budget = self.request.max_tokens
            affordable = budget is None or budget - self.wasted.total_tokens - spent > wish.limit
            if empty and affordable and min(facts.limit, self._ceiling()) > wish.limit:
                return None
        usage = completion.usage
        if self.wasted.total_tokens:
            usage = (usage or self._guess_usage(completion)) + self.wasted
        return Reply(text, thinking, truncated, usage)

    def _check_not_filtered(self, completion: Completion, text: str) -> None:
        if completion.finish not in ("content_filter", "refusal") and not completion.refusal:
            return
        if text.strip():
            raise self._error("had its reply stopped by a content filter", completion.refusal)
        raise self._error(
            "refused to reply, or a content filter stopped it"
            " (some models refuse to show their reasoning: try thought=False)",
            completion.refusal,
        )

    def _learn(self, completion: Completion, text: str) -> None:
        """Only a request that worked is remembered, so a misread error does no lasting harm."""
        facts = self.facts
        facts.address = self.address
        facts.quirks |= self.quirks
        if completion.fingerprint == "fp_ollama":
            facts.server, facts.drops_messages = "ollama", True
        if self.estimate and completion.usage:
            facts.scale = max(1.0, completion.usage.prompt_tokens / self.estimate)
        if "think>" in text or (facts.server == "llamacpp" and completion.thinking):
            facts.grammar_fits = False
        elif facts.grammar_fits is None and text and completion.finish == "stop":
            facts.grammar_fits = True

    def _deliver(self, reply: Reply, completion: Completion) -> Iterator[Step]:
        if self.request.stream and not completion.shown:
            yield Chunk(reply.text, reply.thinking)
        yield reply

    def _recover(self, completion: Completion, wish: Wish, fault: Fault) -> Iterator[Step]:
        """Change something so that another request is worth sending, or raise."""
        check_time(self.request.deadline)
        if completion.failure == "late":
            raise OutOfTime("The endpoint asked for a wait that would pass the time limit.")
        if completion.failure == "silent":
            raise self._error(f"sent nothing for {self.settings.timeout:g} s")
        if not completion.status:
            raise self._error("cannot be reached (check the base URL, and that it is up)", completion.detail)
        if fault.kind in ("overflow", "allowance"):
            self._make_room(wish, fault)
        elif fault.kind == "busy" and completion.status < 300 and self.failures < self.settings.max_retries:
            pause = 0.25 * 2 ** min(self.failures, 5)  # the SDK has already retried any other status
            self.failures += 1
            check_time(self.request.deadline, pause)
            yield Pause(pause)
        elif not self._adapt(wish, fault):
            raise self._failure(fault)

    def _make_room(self, wish: Wish, fault: Fault) -> None:
        """Some servers count the reply's limit as part of the prompt. Then a lower limit may be enough."""
        self.facts.narrow(fault.window)
        self.estimate = self.estimate or count_messages(self.request.messages)
        room = self._room(self.facts.window) if self.facts.window else wish.limit
        counts_reply = fault.kind == "allowance" or _COUNTS_REPLY.search(fault.message)
        if not counts_reply or min(room, wish.limit // 2) < LEAST_ROOM:
            raise self._overflow(_ADVICE[fault.kind], self.facts.window, fault.message)
        self.highest_limit = room if room < wish.limit else wish.limit // 2

    def _adapt(self, wish: Wish, fault: Fault) -> bool:
        url = self.address.url
        if fault.status in (404, 405) and not url.path:
            self.address = replace(self.address, url=url._replace(path="/v1"))
            return True
        if fault.kind != "refusal":
            return False
        quirk = wish.remedy(fault, self.quirks)
        if quirk in ("no_max_tokens", "no_max_completion_tokens"):
            numbers = map(int, re.findall(r"(?<![\w.-])\d{3,7}(?![\w-])", fault.message))
            if allowed := [n for n in numbers if n < wish.limit and n != fault.status]:
                self.highest_limit = self.facts.highest_limit = max(allowed)  # the value was at fault
                return True
        if quirk:
            self.quirks |= {quirk}
        return quirk is not None

    def _guess_usage(self, completion: Completion) -> Usage:
        return Usage(
            count_messages(self.request.messages), count_tokens(completion.thinking + completion.text)
        )

    def _failure(self, fault: Fault) -> ModelError:
        advice = _ADVICE[fault.kind].format(variable=self.address.key_variable)
        if fault.status == 429 and fault.kind == "busy":
            advice = "is over its rate limit"
        return self._error(f"{advice}, HTTP {fault.status}" if fault.status != 200 else advice, fault.message)

    def _overflow(self, what: str, window: int | None, quote: str = "") -> ContextOverflow:
        return ContextOverflow(str(self._error(what, quote)), window)

    def _error(self, what: str, quote: str = "") -> ModelError:
        quote = printable(" ".join(self.address.redact(quote[:10_000]).split())[:300])
        return ModelError(f"{self.settings.model} at {self.address} {what}{': ' + quote if quote else '.'}")
