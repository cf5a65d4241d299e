"""One model call from first request to reply, with no I/O: it yields what to send and reads the result."""

import re
import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from react.errors import ContextOverflow, ModelError, OutOfTime
from react.events import Usage
from react.models.base import Chunk, Piece, Reply, Request, Restart
from react.models.dialect import GRAMMAR_FIELDS, Quirk, Wish
from react.models.discovery import Survey
from react.models.echo import EchoFilter, without_echo
from react.models.exchange import Exchange, Pause, check_deadline
from react.models.facts import Facts, Options
from react.models.faults import UNREACHABLE, Fault
from react.models.reading import Completion
from react.models.room import Room
from react.text.escaping import printable
from react.text.tokens import count_messages, count_tokens

Step = Exchange | Pause | Piece

FIRST_PAUSE = 0.25  # seconds before a broken reply is asked for again
REST = 60.0  # seconds for which an endpoint that was down comes after its fallbacks
MAX_BLANKS = 3  # from a model that has never said anything
_ONLY_THINKING = re.compile(r"\s{0,16}(<think>((?!</think>).)*+(</think>)?\s*)?", re.DOTALL)
_NO_THOUGHT = "some models refuse to show their reasoning: try thought=False"


class ChatCall:
    def __init__(self, options: Options, facts: Facts, request: Request) -> None:
        self.options, self.facts, self.request = options, facts, request
        self.room = Room(options, facts, request)
        # On trial until a request works, so that a misread error does no lasting harm.
        self.address, self.quirks = facts.address, facts.quirks
        self.failures = 0
        self.remedy: Quirk | None = None
        """The newest quirk on trial."""
        self.wasted: list[Usage] = []
        """What was paid for replies that had to be asked for again."""

    def steps(self) -> Generator[Step, None, None]:
        """Yields exchanges to carry out, pauses to wait for, and pieces to pass on. The last is the reply."""
        yield from self._prepare()
        while True:
            check_deadline(self.request.deadline)
            wish = self._wish()
            body = wish.body(self.quirks)
            last = body["messages"][-1] if wish.prefill else {}
            completion = Completion(
                self.address,
                self.address.chat,
                body,
                self.request.deadline,
                self.options.timeout,
                self.options.max_retries - self.failures,
                echo=EchoFilter(last["content"]) if last.get("role") == "assistant" else None,
            )
            yield completion
            if fault := completion.conclude():
                check_deadline(self.request.deadline)
                try:
                    yield from self._recover(completion, wish, fault)
                except (ModelError, OutOfTime):
                    if fault.kind in ("busy", "quota", "key", "missing"):  # another prompt would fail too
                        self.facts.rests_until = time.time() + REST
                    raise
            elif reply := self._accept(completion, wish):
                if self.request.stream and not completion.shown:
                    yield Chunk(reply.text, reply.thinking)
                yield reply
                return
            if completion.usage or not fault:
                self.wasted.append(self._usage(completion))
            if completion.shown:
                yield Restart()

    def _prepare(self) -> Iterator[Step]:
        address = self.address
        if address.provider and not address.headers.keys() & {"authorization", "api-key", "x-api-key"}:
            raise ModelError(self._say(f"needs an API key: set {address.key_variable}, or pass api_key"))
        survey = Survey(self.options, self.facts, self.request.deadline)
        if not self.facts.surveyed:
            yield from survey.once()
        if not (yield from self.room.check(survey)):
            check_deadline(self.request.deadline)
            window = self.room.window
            raise ContextOverflow(self._say(f"would drop part of the prompt to fit {window} tokens"), window)

    def _wish(self) -> Wish:
        options, facts, request = self.options, self.facts, self.request
        sampling = dict(request.sampling)
        field = GRAMMAR_FIELDS.get(facts.server) if facts.grammar_fits else None
        return Wish(
            options.model,
            request.messages,
            request.stream,
            sampling.pop("temperature", options.temperature),
            self._limit(*self.wasted),
            options.cache_control,
            field(request.grammar) if field and request.grammar else {},
            {**options.extra_body, **sampling},
            request.prefill if facts.continues else None,
            request.odds,
        )

    def _limit(self, *spent: Usage) -> int:
        limit = min(self.facts.limit, self.room.ceiling())
        if self.request.max_tokens is not None:
            limit = min(limit, self.request.max_tokens - sum(usage.total_tokens for usage in spent))
        return max(limit, 1)

    def _accept(self, completion: Completion, wish: Wish) -> Reply | None:
        """The reply, or None if asking again will get a better one."""
        text, thinking, truncated = completion.text, completion.thinking, completion.truncated
        if completion.echo:
            if (added := without_echo(text, completion.echo.prefill)) is None:
                self.facts.continues = False  # or an echoed call would be run again
                return None
            text = added
        if self.request.odds:  # a token or two shows nothing about how the model replies
            self.facts.address = self.address
            if self.remedy in ("few_logprobs", "no_logprobs"):
                self.facts.quirks |= {self.remedy}
            return Reply(text, thinking, truncated, completion.usage, odds=completion.odds)
        self._learn(completion, text, thinking)
        self._check_not_refused(completion, text)
        if thinking and not text.strip() and wish.grammar and not self.facts.grammar_fits:
            return None  # the grammar bound the thinking, and is now switched off
        if truncated and self.facts.starts_in_thinking and not thinking and "</think>" not in text:
            text, thinking = "", text
        if truncated and self._worth_a_higher_limit(completion, text, wish.limit):
            return None
        if not self.wasted:
            return Reply(text, thinking, truncated, completion.usage)
        usage = sum(self.wasted, self._usage(completion))
        return Reply(text, thinking, truncated, usage, requests=len(self.wasted) + 1)

    def _worth_a_higher_limit(self, completion: Completion, text: str, limit: int) -> bool:
        """When thinking took most of the limit, later calls get more. An empty reply is asked for again."""
        usage, empty = self._usage(completion), _ONLY_THINKING.fullmatch(text) is not None
        if empty or 4 * count_tokens(text.rpartition("</think>")[2]) < usage.completion_tokens:
            self.facts.limit = max(self.facts.limit, min(max(4 * limit, 4096), self.facts.highest_limit))
        return empty and self._limit(*self.wasted, usage) > limit

    def _learn(self, completion: Completion, text: str, thinking: str) -> None:
        facts = self.facts
        facts.address, facts.rests_until = self.address, 0.0
        facts.quirks |= self.quirks
        if completion.fingerprint == "fp_ollama" and not facts.server:
            facts.server, facts.drops_messages = "ollama", True
        if completion.usage:
            self.room.learn(completion.usage.prompt_tokens)
        if "think>" in text or (thinking and facts.server == "llamacpp"):
            facts.grammar_fits = False
            facts.starts_in_thinking |= "</think>" in text and "<think>" not in text
        elif facts.grammar_fits is None and text and completion.finish == "stop":
            facts.grammar_fits = True
        if text or thinking or completion.finish != "stop":
            facts.blanks = None
        elif facts.blanks is not None:
            facts.blanks += 1

    def _check_not_refused(self, completion: Completion, text: str) -> None:
        if completion.finish in ("content_filter", "refusal") or completion.refusal:
            what = "had its reply stopped by a content filter"
            if not text.strip():
                what = f"refused to reply, or a content filter stopped it ({_NO_THOUGHT})"
            raise ModelError(self._say(what, completion.refusal))
        if (self.facts.blanks or 0) >= MAX_BLANKS:
            raise ModelError(self._say(f"gives only empty replies ({_NO_THOUGHT})"))

    def _recover(self, completion: Completion, wish: Wish, fault: Fault) -> Iterator[Pause]:
        """Change something so that another request is worth sending, or raise."""
        if completion.failure == "late":
            raise OutOfTime("The wait that the endpoint needs would pass the time limit.")
        if completion.failure == "silent":
            raise ModelError(self._say(f"sent nothing for {self.options.timeout:g} s"))
        if not completion.status:
            raise ModelError(self._say(UNREACHABLE, completion.detail))
        if fault.kind in ("overflow", "allowance"):
            if not self.room.shrink(wish.limit, fault):
                raise ContextOverflow(self._say(fault.advice(), fault.message), self.facts.window)
        elif fault.kind == "busy" and completion.status < 300 and self.failures < self.options.max_retries:
            pause = FIRST_PAUSE * 2 ** min(self.failures, 5)  # the SDK has already retried any other status
            self.failures += 1
            check_deadline(self.request.deadline, pause)
            yield Pause(pause)
        elif not self._adapt(wish, fault):
            raise ModelError(self._say(fault.advice(self.address.key_variable), fault.message))

    def _adapt(self, wish: Wish, fault: Fault) -> bool:
        if fault.kind == "missing" and not self.address.url.path:
            self.address = replace(self.address, url=self.address.url._replace(path="/v1"))
            return True
        quirk = wish.remedy(fault, self.quirks) if fault.kind == "refusal" else None
        if quirk in ("no_max_tokens", "no_max_completion_tokens") and (allowed := fault.below(wish.limit)):
            self.room.highest_limit = self.facts.highest_limit = allowed  # the value was at fault
        elif quirk:
            self.quirks, self.remedy = self.quirks | {quirk}, quirk
        return quirk is not None

    def _usage(self, completion: Completion) -> Usage:
        written = completion.thinking + completion.text
        return completion.usage or Usage(count_messages(self.request.messages), count_tokens(written))

    def _say(self, what: str, quote: str = "") -> str:
        """One line that is safe to show: a server's words may hold our key, or terminal codes."""
        quote = printable(" ".join(self.address.redact(quote[:10_000]).split())[:300])
        return f"{self.options.model} at {self.address} {what}{': ' + quote if quote else '.'}"
