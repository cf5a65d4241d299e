from types import SimpleNamespace

import pytest

from react import ToolError, UsageError, tool
from react.events import Observed
from react.middleware import retry_tools
from tests.support.doors import Door, action, final, scripted


def flaky(*errors, read_only=True, **options):
    """An agent whose tool raises each of `errors` in turn, and the list of its calls."""
    calls = []

    @tool(read_only=read_only)
    def fetch() -> str:
        calls.append(1)
        if len(calls) <= len(errors):
            raise errors[len(calls) - 1]
        return "data"

    return scripted(action("fetch"), final(), tools=[fetch], **options), calls


def test_the_model_sees_only_the_last_attempt(door):
    agent, calls = flaky(ConnectionError(), TimeoutError(), middleware=[retry_tools(delay=0)])
    assert [(event.text, event.status) for event in door(agent).all(Observed)] == [("data", "ok")]
    assert len(calls) == 3


def test_pauses_double_up_to_a_limit_and_the_last_error_is_told(monkeypatch):
    pauses = []
    monkeypatch.setattr("react.drivers.time", SimpleNamespace(sleep=pauses.append))
    agent, _ = flaky(*map(OSError, "abcde"), middleware=[retry_tools(5, delay=10)])
    (observed,) = Door("run")(agent).all(Observed)
    assert "OSError: e" in observed.text
    assert all(0.75 * most <= pause <= most for pause, most in zip(pauses, [10, 20, 30, 30], strict=True))


@pytest.mark.parametrize(
    ("error", "options", "retried", "expected"),
    [
        (OSError(), {"read_only": False}, {}, 1),
        (OSError(), {"read_only": False}, {"on": OSError}, 1),
        (ToolError("No such city."), {}, {}, 1),
        (ValueError(), {}, {}, 1),
        (ValueError(), {}, {"on": ValueError}, 2),
        (OSError(), {}, {"on": ValueError}, 1),
        (OSError(), {"max_seconds": 30}, {"delay": 60}, 1),
    ],
)
def test_what_is_retried(error, options, retried, expected):
    agent, calls = flaky(error, middleware=[retry_tools(**{"delay": 0} | retried)], **options)
    assert (agent.run("Fetch.").stop, len(calls)) == ("answer", expected)


def test_wrong_options():
    with pytest.raises(UsageError, match="at least 1"):
        retry_tools(0)
