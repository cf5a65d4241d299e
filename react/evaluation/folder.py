"""Run tasks into a folder of results, going on from whatever it already holds."""

import asyncio
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import regex
from pydantic import ValidationError

from react.agent import Agent
from react.batch.spreading import Spread
from react.errors import ModelError, UsageError
from react.evaluation.identity import Keys, digest
from react.evaluation.suite import Task
from react.evaluation.summary import summarise
from react.evaluation.trial import Row, evaluate
from react.text.files import read_text
from react.trace import save_trace

MAX_ERRORS_IN_A_ROW = 3


class Folder:
    """Holds `results.jsonl`, `summary.json` and `traces/`, for one suite under one setup."""

    def __init__(self, path: Path, agent: Agent, suite: Sequence[Task], setup: Mapping[str, Any]) -> None:
        self._path, self._agent, self._setup = path, agent, dict(setup)
        self._results, self._summary = path / "results.jsonl", path / "summary.json"
        self._check_setup()
        self._key = Keys(agent)
        tasks = {task.id: task for task in suite}
        self.rows = {
            row.id: row
            for row in self._saved()
            if row.stop != "error" and row.id in tasks and row.key == self._key(tasks[row.id])
        }

    def run(
        self,
        tasks: Sequence[Task],
        context: Mapping[str, Any] | None = None,
        cache: Path | None = None,
        spread: Spread | None = None,
    ) -> Iterator[Row]:
        """Evaluate the tasks that have no result yet. Each is saved before it is yielded."""
        # Tasks with the same tools share the start of their prompts, which a server can then keep.
        waiting = sorted((task for task in tasks if task.id not in self.rows), key=lambda task: task.tools)
        keys = {task.id: self._key(task) for task in waiting}  # so a broken tool file shows now
        (self._path / "traces").mkdir(parents=True, exist_ok=True)
        self._write_summary()
        _replace(self._results, "".join(f"{row.model_dump_json()}\n" for row in self.rows.values()))
        errors = 0
        here = ((task, evaluate(self._agent, task, context, cache)) for task in waiting)
        outcomes = spread(functools.partial(_evaluate, context, cache), waiting) if spread else here
        try:
            for task, outcome in outcomes:
                if isinstance(outcome, Exception):
                    raise ModelError(f"{task.id}: {outcome}")
                row, events = outcome
                row.key, row.trace = keys[task.id], f"traces/{file_name(task.id)}.jsonl"
                save_trace(events, self._path / row.trace)
                with self._results.open("a", encoding="utf-8") as file:
                    file.write(f"{row.model_dump_json()}\n")
                self.rows[row.id] = row
                yield row
                errors = errors + 1 if row.stop == "error" else 0
                if errors == MAX_ERRORS_IN_A_ROW:
                    raise ModelError(
                        f"{row.fault} Stopped after {errors} failures in a row; run again to go on."
                    )
        finally:
            outcomes.close()
            self._write_summary()

    def _check_setup(self) -> None:
        if not (self._summary.exists() or self._results.exists()):
            return
        try:
            saved = dict(json.loads(read_text(self._summary))["setup"])
        except (LookupError, TypeError, ValueError) as error:
            raise UsageError(
                f"{self._path} holds other files by our names. Choose another folder."
            ) from error
        if changed := [name for name in saved if name in self._setup and saved[name] != self._setup[name]]:
            raise UsageError(
                f"{self._path} holds results with another {' and '.join(changed)}. Choose another folder."
            )

    def _saved(self) -> Iterator[Row]:
        for line in self._results.read_bytes().splitlines() if self._results.exists() else ():
            with suppress(ValidationError):  # a line that a crash cut short: its task runs again
                yield Row.model_validate_json(line)

    def _write_summary(self) -> None:
        summary = summarise(list(self.rows.values())) | {"setup": self._setup}
        _replace(self._summary, json.dumps(summary, ensure_ascii=False, indent=2) + "\n")


async def _evaluate(context: Mapping[str, Any] | None, cache: Path | None, agent: Agent, task: Task) -> Any:
    return await asyncio.to_thread(evaluate, agent, task, context, cache)


def file_name(text: str) -> str:
    """A safe name that no other text shares, even where letter case is ignored."""
    safe = regex.sub(r"[^a-z\d_-]+", "-", text.lower())[:60].strip("-")
    return safe if safe == text else f"{safe}-{digest(text)[:8]}".lstrip("-")


def _replace(path: Path, text: str) -> None:
    draft = path.with_suffix(".tmp")
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(path)
