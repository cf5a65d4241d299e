"""Hold a run to the terms of one request. This is middleware: the loop knows nothing of them."""

import json
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from react.events import Finished, Rejected, Replied
from react.jobs import Job
from react.loop import loop
from react.needs import CallModel, RunAgent
from react.parser import Retry, Unreadable, bind, parse, read_value
from react.parser.write import write_final
from react.run import Run
from react.schema.signature import descriptions, type_of
from react.server.offer import Offer
from react.server.request import ChatRequest
from react.server.schemas import checking
from react.steps.approval import decisions
from react.steps.feedback import REJECTED_CHARS


class _CutShort(Exception):
    pass


class Terms:
    def __init__(self, chat: ChatRequest, offer: Offer) -> None:
        self._chat, self._offer, self._templates = chat, offer, offer.agent.assembly.templates
        self._schema = chat.answer_schema
        self.cut_short = False
        """Whether the run ended at the client's `max_tokens`."""
        self.instructions = ""
        if offer.must_call:
            self.instructions = self._must_call(attempt=0)
        elif (schema := self._schema) is not None:
            with checking("response_format", [schema]):
                self._type, fields = type_of(schema, schema), list(descriptions(schema, schema))
            self.instructions = self._templates.render("server/format", output=self._type, fields=fields)

    def meet(self, need: Any) -> Job[Any]:
        if isinstance(need, RunAgent):
            return (yield from self._run(need))
        if isinstance(need, CallModel) and need.prompt:
            return (yield self._adjusted(need))
        return (yield need)

    def _run(self, need: RunAgent) -> Job[Finished]:
        run = need.run
        try:
            finished: Finished = yield need
            while True:
                if finished.stop == "approval" and (own := self._own_waiting_calls(run)):
                    run.decisions = decisions(run, dict.fromkeys(own, False))  # there is nobody to ask
                elif not finished.answer:
                    return finished
                elif isinstance(verdict := self._judged(run, finished), Finished):
                    return verdict
                elif finished.stop == "answer":
                    yield verdict
                else:
                    return Finished("", finished.stop)
                finished = yield from loop(run)
        except _CutShort as cut:
            self.cut_short = True
            return Finished(str(cut), "budget")

    def _adjusted(self, need: CallModel) -> CallModel:
        request, limit = need.request, self._chat.reply_limit
        if limit is not None:
            last = next((event for event in reversed(need.run.events) if isinstance(event, Replied)), None)
            if last and last.truncated and last.purpose != "summary":  # the engine would ask for more
                raise _CutShort(self._answer_so_far(need.run, last))
            request = replace(request, max_tokens=min(limit, request.max_tokens or limit))
        if self._offer.must_call and request.grammar:
            request = replace(request, grammar=self._offer.call_grammar)
        return replace(need, request=replace(request, sampling=self._chat.sampling))

    def _answer_so_far(self, run: Run, replied: Replied) -> str:
        outcome = parse(replied.text, run.prompt.tools, truncated=True)
        return (
            outcome.text.strip() if isinstance(outcome, Retry) and outcome.fault == "cut_off_answer" else ""
        )

    def _own_waiting_calls(self, run: Run) -> list[str]:
        return [
            call.id
            for call in (needed.call for needed in run.waiting.values())
            if call.id not in run.pending or call.tool not in self._offer.client_tools
        ]

    def _judged(self, run: Run, finished: Finished) -> Finished | Rejected:
        """The answer as the client asked for it, or the feedback that the model gets."""
        reply, attempt = write_final(finished.thought, finished.answer)[:REJECTED_CHARS], run.rejections + 1
        if self._offer.must_call:
            return Rejected(reply, "must_call", self._must_call(attempt))
        if self._schema is None:
            return finished
        try:
            value = bind(read_value(finished.answer), self._schema)
        except Unreadable as error:
            values = {"problems": [str(error)], "output": self._type, "attempt": attempt}
            return Rejected(reply, "wrong_output", self._templates.render("wrong_output", **values))
        return replace(finished, answer=json.dumps(value, ensure_ascii=False))

    def _must_call(self, attempt: int) -> str:
        return self._templates.render("server/must_call", tools=self._offer.client_tools, attempt=attempt)


current_terms: ContextVar[Terms] = ContextVar("terms")
"""Each request is a task of its own, so one agent can serve many requests on different terms."""


def keep_terms(need: Any) -> Job[Any]:
    return current_terms.get().meet(need)
