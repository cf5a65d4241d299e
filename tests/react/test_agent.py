import dataclasses
import datetime
import subprocess
import sys
from pathlib import Path

import pytest

from react import Agent, Endpoint, UsageError
from tests.support.doors import action, final, scripted, text_of
from tests.support.server import Server


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def test_over_http_no_request_carries_tools_or_stop(door):
    with Server(action("add", a=20, b=22), final("42")) as server:
        ran = door(Agent(Endpoint("m", server.url), tools=[add]), "What is 20 + 22?")
    assert (ran.answer, ran.stop) == ("42", "answer")
    for body in server.requests:
        assert body["temperature"] == 0 and not body.keys() & {"tools", "functions", "stop"}
        assert bool(body.get("stream")) == door.streams


def test_a_result_prints_as_its_answer_and_holds_only_its_own_run():
    agent = scripted(final("One."), final("Two."))
    agent.run("First?", session="s")
    result = agent.run("Second?", session="s")
    assert (str(result), result.events[0].question, result.pending) == ("Two.", "Second?", ())
    assert agent.resume("s") == result
    with pytest.raises(UsageError, match="has ended"):
        agent.resume(result)


def test_the_model_is_told_the_date_the_instructions_and_the_tools():
    agent = scripted(final(), tools=[add], instructions="Mind {braces}.", today=datetime.date(2026, 3, 1))
    agent.run("Hi.")
    for words in ("2026-03-01", "Mind {braces}.", "Add two numbers."):
        assert words in text_of(agent.model.requests[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_steps": 0}, "max_steps"),
        ({"memory": "everything"}, "memory must be"),
        ({"memory_tokens": -1}, "negative"),
        ({"instructions": ["Be brief."]}, "must be text"),
        ({"lang": "fr"}, "en, zh"),
        ({"tools": add}, "must be a list"),
        ({"max_steps": None}, "must be a number"),
        ({"memory_tokens": "500"}, "must be a number"),
        ({"tools": "calculator"}, "must be a list"),
        ({"tools": [add, add]}, "Two tools"),
        ({"tools": [7]}, "function or a Tool"),
        ({"middleware": add}, "must be a list"),
        ({"summary_model": object()}, "must be an Endpoint"),
    ],
)
def test_a_wrong_setting_is_refused_when_the_agent_is_made(options, words):
    with pytest.raises(UsageError, match=words):
        scripted(**options)


@pytest.mark.parametrize("session", ["", "a\x00b", "x" * 201, 7])
def test_a_wrong_session_name_is_refused(door, session):
    with pytest.raises(UsageError, match="session's name"):
        door(scripted(), session=session)


@pytest.mark.parametrize("session", ["nobody", None])
def test_only_a_session_that_exists_can_be_resumed(door, session):
    with pytest.raises(UsageError, match="no session named"):
        door.resume(scripted(), session)


def test_context_is_a_mapping(door):
    with pytest.raises(UsageError, match="context must be"):
        door(scripted(), context="ada")


@pytest.mark.parametrize(
    "code",
    [
        "import react; react.parse('Final Answer: 1', [])",
        "from react.cli import main; main(['--help'], standalone_mode=False)",
        "from react.cli import main; main(['ask', '--help'], standalone_mode=False)",
    ],
)
def test_what_needs_no_model_imports_nothing_heavy(code):
    check = (
        "import sys; sys.exit(', '.join({'openai', 'pydantic', 'jinja2', 'rich'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", f"{code}; {check}"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_guide_lists_every_setting():
    guide = (Path(__file__).parents[2] / "docs" / "agents.md").read_text("utf-8")
    names = {field.name for field in dataclasses.fields(Agent)} - {"model", "tools"}
    assert [name for name in names if f"`{name}`" not in guide] == []
