import logging
from unittest.mock import ANY

import pytest

from react import ModelError, Prices, tool
from react.events import Usage
from react.middleware import log_calls
from react.models.base import Reply
from tests.support.doors import action, scripted


@tool
def fail(card: str) -> str:
    raise OSError(f"{card} was declined")


def test_time_and_tokens_but_no_content(door, caplog):
    replies = (
        Reply(action("fail", card="secret"), usage=Usage(100, 10)),
        Reply("Final Answer: secret", usage=Usage(120, 5)),
    )
    agent = scripted(*replies, tools=[fail], middleware=[log_calls()], prices=Prices(1000, 1000))
    with caplog.at_level(logging.INFO, "react"):
        door(agent, "secret", session="100%s", context={"token": "secret"})
    assert "secret" not in caplog.text and "prompt_tokens=220" in caplog.text
    fields = [record.react for record in caplog.records]
    assert all(entry.pop("seconds") >= 0 and entry.pop("session") == "100%s" for entry in fields)
    model = {"kind": "model", "name": "scripted", "purpose": "step"}
    assert fields == [
        model | {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.11},
        {"kind": "tool", "name": "fail", "call": ANY, "error": "OSError"},
        model | {"prompt_tokens": 120, "completion_tokens": 5, "cost": 0.125},
        {
            "kind": "run",
            "stop": "answer",
            "steps": 2,
            "prompt_tokens": 220,
            "completion_tokens": 15,
            "cost": 0.235,
        },
    ]
    assert [record.levelname for record in caplog.records] == ["INFO", "WARNING", "INFO", "INFO"]


def test_a_failed_or_abandoned_run_is_logged(caplog):
    agent = scripted(middleware=[log_calls()])
    with pytest.raises(ModelError):
        agent.run("Hello?")
    next(events := agent.stream("Hello?"))
    events.close()
    assert [record.react["error"] for record in caplog.records] == ["ModelError", "ModelError", "cancelled"]
