"""Digests of all that can change a result, so that results which differ in any of it are never mixed."""

import functools
import hashlib
import inspect
import json
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from react.agent import Agent
from react.evaluation.suite import Task
from react.steps.typed import schema_of
from react.tool import Tool


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def setup_of(agent: Agent, options: Mapping[str, Any]) -> dict[str, Any]:
    """What the user chose. `options` may hold secrets, so only their digests are kept."""
    parts = agent.assembly
    return {
        "model": parts.model.name,
        "model_options": digest([getattr(m, "identity", m.name) for m in (parts.model, parts.summary_model)]),
        "tools": sorted(parts.tools),
        **agent.plain(),
        "examples": agent.examples if isinstance(agent.examples, bool) else digest(agent.examples),
        "prompts": agent.prompts and str(Path(agent.prompts).resolve()),
        "today": agent.today and str(agent.today),
        "output": agent.output and digest(schema_of(agent.output)),
        **{name: digest(value) for name, value in options.items()},
    }


class Keys:
    """Gives each task a digest of what can be edited: itself, its tools, the prompts and the engine."""

    def __init__(self, agent: Agent) -> None:
        self._file = functools.cache(lambda path: hashlib.sha256(Path(path).read_bytes()).hexdigest())
        folders = [Path(str(files("react.prompts"))), *([Path(agent.prompts)] if agent.prompts else [])]
        sources = sorted(Path(__file__).parents[1].rglob("*.py"))
        sources += [path for folder in folders for path in sorted(folder.rglob("*.jinja"))]
        self.engine = digest(list(map(self._file, sources)), self._tools(agent.assembly.tools.values()))

    def __call__(self, task: Task) -> str:
        return digest(
            self.engine,
            task.model_dump(exclude={"tools"}, exclude_unset=True),
            self._tools(task.load_tools()),
        )

    def _tools(self, tools: Iterable[Tool]) -> list[Any]:
        return [(tool.spec, self._source(tool)) for tool in tools]

    def _source(self, tool: Tool) -> str | None:
        path = getattr(inspect.getmodule(tool.function), "__file__", None)
        return self._file(path) if path and Path(path).is_file() else None
