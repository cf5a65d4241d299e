"""Group a record's events into the turns and steps that the page shows."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from react.events import (
    ApprovalNeeded,
    Call,
    Completed,
    Decided,
    Event,
    Failed,
    Finished,
    Nested,
    Noted,
    Observed,
    Planned,
    Rejected,
    Replied,
    Summarised,
)
from react.parser import Actions, Outcome, parse
from react.replay.runs import asked, split_runs
from react.schema.signature import signature
from react.text.tokens import count_messages, count_tokens
from react.tool import by_name
from react.viewer.marks import marks

Data = dict[str, Any]


class Story:
    """A step here is a model call with all that followed from it, so a summary is one too."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.turns: list[Data] = []
        self.steps: list[Data] = []
        self.delegated: list[tuple[int, Data, list[Event]]] = []
        """For each call that a sub-agent served: its step, the call, and the sub-agent's events."""
        for run in split_runs(events):
            self._add_turn(run)

    def _add_turn(self, run: Sequence[Event]) -> None:
        opening = asked(run)
        self._tools = by_name(opening.tools)
        self._calls: dict[str, Data] = {}
        self._nested: dict[str, list[Event]] = {}
        self._results: set[tuple[str, str, str]] = set()
        self._outcome: Outcome | None = None
        self._sizes = _Sizes()
        self._turn: Data = {
            "question": opening.question,
            "settings": opening.settings,
            "tools": [
                [signature(tool.name, tool.parameters), tool.description] for tool in self._tools.values()
            ],
            "first": len(self.steps),
            "seconds": run[-1].at - opening.at,
            "steps": 0,
        }
        self.turns.append(self._turn)
        for event in run[1:]:
            self._apply(event)
            self._sizes.apply(event)
        self._step["last"] = True
        self._turn["last"] = len(self.steps) - 1

    @property
    def _step(self) -> Data:
        """The newest step. What happened before any model call gets one with no reply."""
        return self.steps[-1] if len(self.steps) > self._turn["first"] else self._new_step()

    def _new_step(self) -> Data:
        self.steps.append({"turn": len(self.turns) - 1, "calls": [], "notes": [], "errors": []})
        return self.steps[-1]

    def _apply(self, event: Event) -> None:
        match event:
            case Replied():
                self._add_reply(event)
            case Planned():
                self._add_calls(event)
            case Rejected(_, fault, text):
                self._step["feedback"] = {"fault": fault, "text": text}
            case Noted(kind, text):
                self._step["notes"].append({"kind": kind, "text": text})
            case Summarised():
                written = self._step.get("purpose", "summary") == "summary" and not self._step["calls"]
                step = self._step if written and "summary" not in self._step else self._new_step()
                step.update(purpose="summary", summary=asdict(event))
            case Failed(error):
                self._step["errors"].append(error)
            case Finished(answer, stop, _, usage):
                self._turn |= {"answer": answer, "stop": stop, "usage": asdict(usage)}
            case _:
                self._add_to_call(event)

    def _add_reply(self, replied: Replied) -> None:
        step = self._new_step()
        self._turn.pop("stop", None)  # it was resumed
        step |= {name: getattr(replied, name) for name in ("purpose", "model", "thinking", "truncated")}
        step |= {name: getattr(replied, name) for name in ("seconds", "kept", "sent")}
        step |= {"usage": asdict(replied.usage), **self._sizes.of(replied)}
        self._outcome = None
        if replied.purpose in ("summary", "continue"):  # plain text, which the parser never saw
            step |= {"pieces": [{"text": replied.text}], "repairs": []}
        else:
            self._outcome = parse(replied.text, self._tools, replied.truncated)
            step |= marks(replied.text, self._outcome)
        if replied.purpose != "summary":
            self._turn["steps"] = step["number"] = self._turn["steps"] + 1

    def _add_calls(self, planned: Planned) -> None:
        step = self._new_step() if self._step["calls"] else self._step
        step["calls"] = [{"tool": call.tool, "args": _arguments(call)} for call in planned.calls]
        self._calls |= {call.id: shown for call, shown in zip(planned.calls, step["calls"], strict=True)}
        # The marks are today's parser's, and the trace may be another release's.
        if self._outcome and not (
            isinstance(self._outcome, Actions) and self._outcome.calls == planned.calls
        ):
            step["reread"] = True

    def _add_to_call(self, event: Event) -> None:
        match event:
            case Observed(call, text, status, seconds):
                result = (call.tool, json.dumps(call.args, sort_keys=True), text)
                self._call(call).update(
                    text=text, status=status, seconds=seconds, again=result in self._results
                )
                self._results.add(result)
            case Completed(call, text, status):
                self._call(call).update(text=text, status=status)
            case ApprovalNeeded(call):
                self._call(call)["approval"] = "waiting"
            case Decided(call, approved):
                self._call(call).update(approval="approved" if approved else "refused", args=_arguments(call))
            case Nested(call_id, inner):
                if call_id not in self._nested and call_id in self._calls:
                    self._nested[call_id] = []
                    self.delegated.append((len(self.steps) - 1, self._calls[call_id], self._nested[call_id]))
                self._nested.get(call_id, []).append(inner)

    def _call(self, call: Call) -> Data:
        if call.id not in self._calls:  # it was planned before this record begins
            self._calls[call.id] = {"tool": call.tool, "args": _arguments(call)}
            self._step["calls"].append(self._calls[call.id])
        return self._calls[call.id]


class _Sizes:
    """Share a prompt's tokens out among its parts, by our estimate scaled to the server's count."""

    def __init__(self) -> None:
        self._totals = [0]  # of the last prompt's first n messages
        self._steps = 0  # those that the prompt holds word for word
        self._summary = 0

    def apply(self, event: Event) -> None:
        match event:
            case Planned() | Rejected():
                self._steps += 1
            case Summarised(scope="steps"):
                self._steps = event.kept
            case Summarised():
                self._summary = count_tokens(event.summary)

    def of(self, replied: Replied) -> Data:
        totals = self._totals
        del totals[replied.kept + 1 :]
        for message in replied.sent:
            totals.append(totals[-1] + count_messages([message]))
        if replied.purpose == "summary":
            return {}
        length = len(totals) - 1
        system = min(1, length)
        question = max(length - 1 - 2 * (self._steps + (replied.purpose == "continue")), system)
        history = totals[question] - totals[system] or self._summary  # alone, it is joined to the question
        steps = totals[-1] - totals[min(question + 1, length)]
        parts = {"fixed": max(totals[-1] - history - steps, 0), "turns": history, "steps": steps}
        scale = replied.usage.prompt_tokens / totals[-1] if replied.usage.prompt_tokens and totals[-1] else 1
        return {"question": question, "memory": {name: round(size * scale) for name, size in parts.items()}}


def _arguments(call: Call) -> str:
    """As text, since JavaScript would round a long number."""
    return json.dumps(call.args, ensure_ascii=False)
