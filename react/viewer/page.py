"""Put the data, the styles and the scripts into one page that may load and send nothing."""

import base64
import functools
import hashlib
import html
import json
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from react.events import Event
from react.viewer.story import Story

STYLES = ("theme.css", "diagram.css", "cards.css", "charts.css", "evals.css", "run.css")
SCRIPTS = ("dom.js", "diagram.js", "charts.js", "cards.js", "run.js", "evals.js", "main.js")


class Page:
    def __init__(self) -> None:
        self._stories: list[dict[str, Any]] = []
        self._evals: list[dict[str, Any]] = []

    def add_trace(self, events: Iterable[Event], name: str = "Run", source: str = "") -> "Page":
        """`source` is what names this record after `react fork`."""
        self._add(events, name=name, source=source, listed=True)
        return self

    def add_eval(self, folder: str | Path) -> "Page":
        """A folder that `react eval` wrote. Several are shown side by side."""
        from react.viewer.results import read_results

        self._evals.append(read_results(Path(folder), self._add))
        return self

    def html(self) -> str:
        data = json.dumps({"stories": self._stories, "evals": self._evals}, separators=(",", ":"))
        style, script = _joined(STYLES), _joined(SCRIPTS)
        policy = (
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        )
        # The data is ASCII, and without a "<" nothing in it can end its element.
        return Template(_joined(("page.html",))).substitute(
            policy=policy, style=style, script=script, data=data.replace("<", "\\u003c")
        )

    def _add(self, events: Iterable[Event], **labels: Any) -> int:
        """Add a record and, after it, its sub-agents' runs. Returns its place."""
        place, story = len(self._stories), Story(events)
        self._stories.append(labels | {"turns": story.turns, "steps": story.steps})
        for step, call, nested in story.delegated:
            call["story"] = self._add(nested, name=call["tool"], parent=[place, step])
        return place


def notebook_html(events: Iterable[Event]) -> str:
    """The page in a frame, which shares neither styles nor scripts with the notebook."""
    return (
        '<iframe sandbox="allow-scripts" title="The run, step by step" width="100%" height="760" '
        f'style="border:0" srcdoc="{html.escape(Page().add_trace(events).html())}"></iframe>'
    )


@functools.cache
def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((files("react.viewer") / "static" / name).read_text("utf-8") for name in names)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
