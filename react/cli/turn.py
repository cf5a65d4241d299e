"""Take one run to its end at the terminal, asking about calls that need approval."""

import dataclasses
import json
import sys
from collections.abc import Generator, Iterable
from contextlib import closing, redirect_stdout
from typing import Any

import click

from react.agent import Agent, Result
from react.cli.options import json_object
from react.console import Printer
from react.errors import UsageError
from react.events import (
    ApprovalNeeded,
    Asked,
    Call,
    Checked,
    Completed,
    Decided,
    Delta,
    Event,
    Finished,
    Nested,
    Observed,
    Replied,
    Reset,
    Usage,
)
from react.steps.approval import Verdict
from react.text.escaping import printable


class Turn:
    """`record` holds the events so far, even if the run fails."""

    def __init__(self, agent: Agent, session: str, context: dict[str, str], printer: Printer) -> None:
        self._agent, self._session, self._context, self._printer = agent, session, context, printer
        self.record: list[Event] = []
        self.waiting: dict[str, Call] = {}
        self.usage = Usage()
        self.calls: dict[str, dict[str, Any]] = {}
        """By id, those that ran."""

    def ask(self, question: str) -> Finished:
        return self.follow(self._agent.stream(question, session=self._session, context=self._context))

    def catch_up(self, events: Iterable[Event]) -> None:
        """Take in, without showing them, the events from before a run was resumed."""
        for event in events:
            self._note(event)

    def follow(self, events: Generator[Event, None, None], paused: Result | None = None) -> Finished:
        """With no terminal, nothing is ever approved. `paused` stands for a run that no session holds."""
        finished = self._show(events)
        while finished.stop == "approval" and self.waiting and sys.stdin.isatty() and sys.stderr.isatty():
            approve = {call_id: _verdict(call) for call_id, call in self.waiting.items()}
            try:
                finished = self._show(
                    self._agent.stream_resume(paused or self._session, approve=approve, context=self._context)
                )
            except UsageError as error:  # edited arguments that do not fit
                click.echo(printable(str(error)), err=True)
        return finished

    def report(self, finished: Finished) -> dict[str, Any]:
        report = _report(finished.answer, finished.stop, finished.usage) | {
            "calls": list(self.calls.values())
        }
        if self.waiting:
            report["pending"] = [dataclasses.asdict(call) for call in self.waiting.values()]
        return report

    def _show(self, events: Generator[Event, None, None]) -> Finished:
        try:
            with closing(events), redirect_stdout(sys.stderr):  # what a tool prints is not the answer
                for event in events:
                    self._note(event)
                    self._printer.print(event)
        finally:
            self._printer.end_line()
        finished = self.record[-1]
        assert isinstance(finished, Finished)
        return finished

    def _note(self, event: Event) -> None:
        if isinstance(event, Asked):
            self.waiting.clear()
        if not isinstance(event, Delta | Reset):
            self.record.append(event)
        while isinstance(event, Nested):
            event = event.event
        if isinstance(event, Replied | Checked):
            self.usage += event.usage
        elif isinstance(event, ApprovalNeeded):
            self.waiting[event.call.id] = event.call
        elif isinstance(event, Decided):
            self.waiting.pop(event.call.id, None)
        elif isinstance(event, Completed) or (isinstance(event, Observed) and event.ran):
            outcome = {"status": event.status, "text": event.text, "write": getattr(event, "write", True)}
            self.calls[event.call.id] = dataclasses.asdict(event.call) | outcome


def failure_report(error: Exception, turn: Turn | None) -> dict[str, Any]:
    calls = list(turn.calls.values()) if turn else []
    return _report("", "error", turn.usage if turn else Usage()) | {"calls": calls, "error": str(error)}


def _report(answer: str, stop: str, usage: Usage) -> dict[str, Any]:
    spent = dataclasses.asdict(usage) | {"total_tokens": usage.total_tokens}
    return {"answer": answer, "stop": stop, "usage": spent}


def _verdict(call: Call) -> Verdict:
    question = printable(f"Run {call.tool} {json.dumps(call.args, ensure_ascii=False)}?")
    choice = click.prompt(
        f"{question} [y]es, [n]o, [e]dit", "n", type=click.Choice("yne", False), err=True, show_choices=False
    )
    if choice == "e":
        edits: dict[str, Any] = click.prompt("Arguments to change, as JSON", value_proc=json_object, err=True)
        return edits
    return bool(choice == "y")
