"""Worked examples for the system prompt: a small model copies what it sees far better than it follows rules.

They are not sent as earlier turns, which a model repeats step for step and takes for things that were said.
The built-in example calls made-up tools, because a model favours whichever real tools it has seen called,
and would take made-up results of a real tool for facts. The user's calculator is the exception.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from react.errors import UsageError
from react.events import Asked, Event, Finished, Observed, Planned
from react.prompting.templates import Templates
from react.prompting.transcript import Transcript
from react.settings import Settings
from react.text.files import read_jsonl
from react.tool import Tool
from react.trace import load_trace

MOST_LEARNED = 4
LEARNED_TOKENS = 400  # twice what one example's observations may take


def worked_examples(settings: Settings, templates: Templates, tools: Sequence[Tool]) -> str:
    if not (settings.examples and tools):
        return ""
    if settings.examples is not True:
        return templates.render("learned", turns=_learned(settings.examples, templates))
    calculator, typed = next(filter(_calculates, tools), None), settings.output is not None
    return templates.render("example", calculator=calculator, thought=settings.thought, typed=typed)


def load_examples(path: str | Path) -> list[list[Event]]:
    """The answered runs in a trace file, or the most instructive solved runs in a folder of `react eval`."""
    path = Path(path)
    if path.is_dir():
        traces = [path / row["trace"] for _, row in read_jsonl(path / "results.jsonl") if row.get("solved")]
        runs = _most_instructive(run for trace in traces for run in _answered_runs(load_trace(trace)))
    else:
        runs = _answered_runs(load_trace(path))
    if not runs:
        raise UsageError(f"{path} holds no successful run to learn from.")
    return runs


def _most_instructive(runs: Iterable[Sequence[Event]]) -> list[list[Event]]:
    """Pick runs with no failed call that between them show the most tools: a model uses those it saw."""
    clean = [list(run) for run in runs if all(e.status == "ok" for e in run if isinstance(e, Observed))]
    chosen: list[list[Event]] = []
    shown: set[str] = set()
    while clean and len(chosen) < MOST_LEARNED:
        best = max(clean, key=lambda run: (len(_tools_in(run) - shown), -len(run)))
        if not _tools_in(best) - shown:
            break
        chosen.append(best)
        shown |= _tools_in(best)
    return chosen


def _tools_in(run: Sequence[Event]) -> set[str]:
    return {event.call.tool for event in run if isinstance(event, Observed)}


def _answered_runs(events: Iterable[Event]) -> list[list[Event]]:
    runs: list[list[Event]] = []
    for event in events:
        if isinstance(event, Asked):
            runs.append([])
        if runs:
            runs[-1].append(event)
    return [run for run in runs if isinstance(run[-1], Finished) and run[-1].stop == "answer"]


def _learned(runs: Iterable[Sequence[Event]], templates: Templates) -> list[list[str]]:
    """Each run as a clean turn, without its rejected replies and notes."""
    transcript = Transcript(templates, max_turns=None, max_tokens=LEARNED_TOKENS)
    for run in runs:
        for event in run:
            if isinstance(event, Asked | Planned | Observed | Finished):
                transcript.apply(event)
    transcript.apply(Asked(""))  # ends the last turn
    return [[message["content"] for message in turn.messages] for turn in transcript.turns]


def _calculates(tool: Tool) -> bool:
    required = tool.parameters.get("required") or ()
    about = f"{tool.name} {tool.description}".lower()
    return list(required) in (["expression"], ["expr"]) and any(
        w in about for w in ("calc", "arith", "math", "计算")
    )
