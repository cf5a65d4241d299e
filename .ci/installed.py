"""Check a default install, from outside the checkout: `installed.py CLONE`, with that install's Python."""

import json
import subprocess
import sys
from importlib.metadata import distribution, distributions
from importlib.util import find_spec
from pathlib import Path

from react import Agent
from react.events import Observed
from react.testing import ScriptedModel
from react.tools import calculator, query_sales_db

MOST_PACKAGES = 25
HOMES = {"react": "react", "prompts": "react/prompts", "tools": "react/tools"}


def output(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def every_file_is_shipped_and_no_other(clone: str) -> None:
    tracked = (path.split("/", 1) for path in output("git", "-C", clone, "ls-files", *HOMES).splitlines())
    expected = {f"{HOMES[top]}/{rest}" for top, rest in tracked}
    files = (file for file in distribution("text-react").files or () if file.suffix != ".pyc")
    shipped = {str(file) for file in files if not file.parts[0].endswith((".dist-info", ".."))}
    assert shipped == expected, f"Missing: {expected - shipped}. Not expected: {shipped - expected}."
    assert not find_spec("tools") and not find_spec("prompts"), "Those names are the user's."


def the_install_is_small() -> None:
    names = sorted(found.name for found in distributions())
    print(f"{len(names)} packages: {', '.join(names)}")
    assert len(names) <= MOST_PACKAGES


def an_agent_runs_in_each_language() -> None:
    replies = [
        "Action: calculator\nAction Input: 17 * 23",
        'Action: query_sales_db\nAction Input: {"region": "华东", "month": "2026-03"}',
        "Final Answer: 391",
    ]
    for lang in ("en", "zh"):
        result = Agent(ScriptedModel(replies), [calculator, query_sales_db], lang=lang).run(
            "17 * 23? 华东 2026-03?"
        )
        statuses = [event.status for event in result.events if isinstance(event, Observed)]
        assert (result.answer, statuses) == ("391", ["ok", "ok"]), result.events


def every_command_starts_without_an_extra() -> None:
    from react.cli import COMMANDS

    command = Path(sys.executable).with_name("react")
    for name in COMMANDS:
        assert "Usage:" in output(command, name, "--help")
    Path("tools.json").write_text(json.dumps([calculator.spec]))
    line = json.dumps({"reply": "Action: calculator\nAction Input: 1 + 1"})
    assert '"1 + 1"' in output(command, "parse", "--tools", "tools.json", "--jsonl", stdin=line)


if __name__ == "__main__":
    every_file_is_shipped_and_no_other(sys.argv[1])
    the_install_is_small()
    an_agent_runs_in_each_language()
    every_command_starts_without_an_extra()
