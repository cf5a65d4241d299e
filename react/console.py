"""Show a run as it happens: the trace on stderr, the answer on stdout."""

import json
import sys
from collections.abc import Iterable

from rich.console import Console

from react.events import (
    ApprovalNeeded,
    Completed,
    Decided,
    Delta,
    Event,
    Failed,
    Finished,
    Nested,
    Noted,
    Observed,
    Planned,
    Rejected,
    Replied,
    Reset,
    Summarised,
)
from react.parser import parse
from react.text.escaping import printable

SHOWN_CHARS = 600
STOPS = {
    "max_steps": "the step cap was reached",
    "stuck": "the model kept repeating itself",
    "timeout": "the time cap was reached",
    "budget": "the token or cost cap was reached",
    "approval": "a call waits for approval",
}


def show(events: Iterable[Event]) -> list[Event]:
    """Print the events of `agent.stream(...)`, and return those that make up the record."""
    printer, record = Printer(), []
    try:
        for event in events:
            printer.print(event)
            if not isinstance(event, Delta | Reset):
                record.append(event)
    finally:
        printer.end_line()
    return record


class Printer:
    """A terminal gets the answer as it is written. A pipe cannot take text back, so it waits."""

    def __init__(self, trace: bool = True, answer: bool = True) -> None:
        self._out = sys.stdout  # as it is now, before a tool's own printing is sent elsewhere
        self._trace = Console(
            stderr=True, quiet=not trace, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self._answer, self._traced = answer, trace
        self._live = answer and self._out.isatty()
        self._open = ""  # the part whose line has not ended
        self._streamed: set[str] = set()

    def print(self, event: Event, indent: str = "") -> None:
        if isinstance(event, Delta):
            self._delta(event)
        elif isinstance(event, Nested):
            self.print(event.event, f"{indent}  │ ")
        elif not self._traced and (line := _write_line(event)):
            self.end_line()
            print(printable(line), file=sys.stderr, flush=True)
        else:
            for label, text, style in self._lines(event, nested=bool(indent)):
                self.end_line()
                self._trace.print(f"{indent}{label}:", style=f"bold {style}", end=" ")
                self._trace.print(printable(text).replace("\n", f"\n{indent}  "), style=style)
            if isinstance(event, Finished) and not indent:
                self._finish(event)
            if isinstance(event, Planned | Rejected | Finished | Reset):
                self.end_line()
                self._streamed.clear()

    def end_line(self) -> None:
        if self._open == "answer":
            print(file=self._out, flush=True)
        elif self._open:
            self._trace.print()
        self._open = ""

    def _delta(self, delta: Delta) -> None:
        if delta.part == "answer" and not self._live:
            return
        style = "dim" if delta.part == "thinking" else "cyan"
        if self._open != delta.part:
            self.end_line()
            if delta.part != "answer":
                self._trace.print(f"{delta.part.title()}:", style=f"bold {style}", end=" ")
        self._open = delta.part
        self._streamed.add(delta.part)
        if delta.part == "answer":
            print(printable(delta.text), end="", file=self._out, flush=True)
        else:
            self._trace.print(printable(delta.text), style=style, end="")

    def _finish(self, finished: Finished) -> None:
        self.end_line()
        if finished.stop != "answer":  # said even with no trace, or the run would end without a word
            with_reason = f"Stopped: {STOPS[finished.stop]} ({finished.stop})"
            Console(stderr=True, highlight=False, soft_wrap=True).print(with_reason, style="bold red")
        if self._answer and finished.answer and "answer" not in self._streamed:
            print(printable(finished.answer) if self._live else finished.answer, file=self._out, flush=True)

    def _lines(self, event: Event, nested: bool) -> Iterable[tuple[str, str, str]]:
        if isinstance(event, Planned | Finished) and event.thought and "thought" not in self._streamed:
            yield "Thought", event.thought, "cyan"
        match event:
            case Replied() if "thinking" not in self._streamed and (thinking := _thinking(event)):
                yield "Thinking", _short(thinking), "dim"
            case Planned(calls=calls):
                for call in calls:
                    yield "Action", f"{call.tool} {json.dumps(call.args, ensure_ascii=False)}", "yellow"
            case Observed(_, text, status):
                yield "Observation", _short(text), "green" if status == "ok" else "red"
            case Completed(call, text, status):
                yield (
                    "Ended late",
                    f"{call.tool}: {_short(text) or status}",
                    "green" if status == "ok" else "red",
                )
            case Reset() if "answer" in self._streamed:
                yield "Withdrawn", "the text above is not the answer", "red"
            case Finished(answer, stop) if nested:
                if answer:
                    yield "Answer", _short(answer), "default"
                if stop != "answer":
                    yield "Stopped", f"{STOPS[stop]} ({stop})", "red"
            case _:
                yield from ((label, text, "magenta") for label, text in _remarks(event))


def _write_line(event: Event) -> str:
    """What may have changed is shown even with no trace."""
    if isinstance(event, Completed) or (isinstance(event, Observed) and event.write and event.ran):
        arguments = _short(json.dumps(event.call.args, ensure_ascii=False))
        return f"Ran: {event.call.tool} {arguments} ({event.status})"
    return ""


def _remarks(event: Event) -> Iterable[tuple[str, str]]:
    match event:
        case Rejected(feedback=feedback):
            yield "Retry", feedback
        case Noted(kind, text) if kind != "reminder":
            yield "Note", text
        case Summarised():
            yield "Summary", f"{event.tokens_before} tokens folded into {event.tokens_after}"
        case Failed(error, "summary"):
            yield "No summary", error
        case ApprovalNeeded(call):
            yield "Needs approval", f"{call.tool} (call {call.id})"
        case Decided(call, approved):
            yield "Approved" if approved else "Not approved", call.tool


def _thinking(replied: Replied) -> str:
    """From the reply's own field, or from tags in its text."""
    spans = parse(replied.text, [], replied.truncated).spans
    inline = (replied.text[start:end] for label, start, end in spans if label == "thinking")
    return "\n".join(filter(None, (replied.thinking, *inline)))


def _short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARS else f"{text[:SHOWN_CHARS]}… ({len(text):,} characters)"
