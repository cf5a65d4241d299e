import asyncio
import io

import pytest

from react import Agent, ModelError
from react.models.human import Human
from react.models.resolve import resolve_model
from tests.support.sample_runs import act, add, echo, final


@pytest.fixture
def typing(monkeypatch):
    return lambda text: monkeypatch.setattr("sys.stdin", io.StringIO(text))


def test_a_person_plays_the_model(typing, capsys):
    typing(f"\n{act('add', a=2, b=3)}\n\n{final('5')}".replace("\n", "\r\n"))
    result = Agent("human", [add], instructions="You do sums.").run("What is 2 + 3?")
    out, shown = capsys.readouterr()
    assert (result.answer, out) == ("5", "")
    assert "Observation: 5" in shown
    assert shown.count("You do sums.") == 1


def test_it_works_in_an_event_loop(typing):
    typing(final("Hello"))
    assert asyncio.run(Agent("human").arun("Hi")).answer == "Hello"


def test_the_end_of_the_input_is_an_error(typing):
    typing(act("add", a=2, b=3))
    with pytest.raises(ModelError, match="input ended"):
        Agent("human", [add]).run("What is 2 + 3?")


def test_a_prompt_cannot_control_the_terminal(typing, capsys):
    typing(final("ok"))
    Agent("human", [echo]).run("\x1b]0;title\x07 [red]hi[/red]")
    assert r"\x1b]0;title\x07 [red]hi[/red]" in capsys.readouterr().err


def test_a_server_may_have_a_model_named_human():
    assert isinstance(resolve_model("Human", temperature=0.5), Human)
    assert not isinstance(resolve_model("human", "http://127.0.0.1:9/v1"), Human)
