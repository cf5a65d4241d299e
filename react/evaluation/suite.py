"""Read a suite of tasks, and choose among them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator

from react.errors import UsageError
from react.evaluation import bfcl, public
from react.evaluation.paragraphs import search_tool
from react.evaluation.scoring import Expected, is_expected
from react.text.files import read_jsonl, read_text
from react.tool import Tool
from react.tooling.loading import load_tools


class Task(BaseModel):
    """Plain data, so that it can be sent to another process."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = Field(min_length=1)
    question: str = Field(min_length=1)
    expected: Expected
    kind: str = ""
    tools: tuple[str, ...] = ()
    may_mention: tuple[FiniteFloat, ...] = ()
    tolerance: FiniteFloat = Field(0, ge=0)
    paragraphs: dict[str, str] = {}
    """Text by title, for a search tool."""
    functions: tuple[bfcl.Function, ...] = ()
    calls: tuple[bfcl.ExpectedCall, ...] | None = None
    """If given, the task is scored on its calls to `functions`, and not on its answer."""

    @field_validator("expected", mode="plain")
    @classmethod
    def _check_expected(cls, value: Any) -> Any:
        if not is_expected(value):
            raise ValueError('it must be a number, some text, {"any": [...]}, a list of these, or null')
        return value

    def load_tools(self) -> list[Tool]:
        tools = [tool for spec in self.tools for tool in load_tools(spec, plain_functions=True)]
        return [
            *tools,
            *map(bfcl.stub, self.functions),
            *([search_tool(self.paragraphs)] if self.paragraphs else []),
        ]


def load_suite(path: str | Path) -> list[Task]:
    """A suite file, or a folder of them. Rows of BFCL, HotpotQA and GSM8K are recognised."""
    path = Path(path)
    files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
    tasks = [task for file in files for task in _read(file, f"{file.stem}-" if path.is_dir() else "")]
    if not tasks:
        raise UsageError(f'{path} holds no tasks. Each line is like {{"question": "...", "expected": 42}}.')
    repeated, count = Counter(task.id for task in tasks).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{path} has {count} tasks with the id {repeated!r}.")
    return tasks


def select(
    tasks: Sequence[Task],
    *,
    ids: Sequence[str] = (),
    kinds: Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> list[Task]:
    """Filter, then sample, then cut. A larger sample holds every smaller one of the same seed."""
    for name, wanted in (("id", ids), ("kind", kinds)):
        known = dict.fromkeys(getattr(task, name) for task in tasks)
        if missing := [value for value in wanted if value not in known]:
            such = ", ".join(filter(None, list(known)[:10])) or "none"
            raise UsageError(f"No chosen task has the {name} {missing[0]!r}. They have, for example: {such}.")
        tasks = [task for task in tasks if not wanted or getattr(task, name) in wanted]
    if sample is not None:
        tasks = sorted(tasks, key=lambda task: hashlib.sha256(f"{seed}:{task.id}".encode()).digest())[:sample]
    return list(tasks[:limit])


def _read(path: Path, id_prefix: str) -> Iterator[Task]:
    convert = public.Converter(path)
    for place, number, row in _rows(path):
        where = f"{path}, {place} {number}"
        if not isinstance(row, dict):
            raise UsageError(f'{where}: a task is an object with "question" and "expected".')
        try:
            fields = {"id": f"{id_prefix}{number}"} | convert({key.lower(): row[key] for key in row})
            if isinstance(specs := fields.get("tools"), str):
                fields["tools"] = [specs]
            task = Task.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            reason = (
                "it is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
            )
            raise UsageError(f'{where}: "{".".join(map(str, first["loc"]))}" is wrong: {reason}.') from error
        except UsageError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise UsageError(f"{where}: this row of a public set is damaged ({error!r}).") from error
        yield task.model_copy(update={"tools": tuple(_beside(path, spec) for spec in task.tools)})


def _rows(path: Path) -> Iterator[tuple[str, int, Any]]:
    if path.suffix.lower() == ".json" and (text := read_text(path)).lstrip().startswith("["):
        try:
            return (("row", number, row) for number, row in enumerate(json.loads(text), 1))
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not JSON: {error}.") from error
    return (("line", number, row) for number, row in read_jsonl(path))


def _beside(suite: Path, spec: str) -> str:
    """A tool file is named from the suite's folder."""
    return str(suite.resolve().parent / spec) if spec.endswith(".py") or ".py:" in spec else spec
