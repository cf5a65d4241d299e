"""Pick saved runs to show a model as worked examples."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from react.errors import UsageError
from react.events import Asked, Event, Finished, Observed
from react.text.files import read_jsonl
from react.trace import load_trace

MOST_LEARNED = 4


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
