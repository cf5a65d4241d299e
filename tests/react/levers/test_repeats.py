from itertools import cycle

import pytest

from react import Agent
from react.events import Noted, Observed
from react.testing import ScriptedModel


def look(key: str) -> str:
    return f"value of {key}"


def call(name, key):
    return f'Action: {name}\nAction Input: {{"key": "{key}"}}'


def circling(*keys):
    calls = cycle(call("look", key) for key in keys)
    return ScriptedModel(
        lambda r: "Final Answer: best" if "No more" in r.messages[-1]["content"] else next(calls)
    )


def steering(result):
    return [event.text for event in result.events if isinstance(event, Noted) and event.kind == "repeat"]


def test_a_repeat_is_named_twice_in_different_words_then_stopped():
    result = Agent(circling("a"), [look]).run("Go")
    assert (result.stop, result.answer) == ("stuck", "best")
    assert len(set(steering(result))) == len(steering(result)) == 2


def test_a_cycle_is_stopped():
    result = Agent(circling("a", "b"), [look]).run("Go")
    assert result.stop == "stuck"
    assert sum(isinstance(event, Observed) for event in result.events) == 5


def test_the_same_unreadable_reply_is_stopped():
    result = Agent(ScriptedModel(lambda request: "Action: nothing_known"), [look]).run("Go")
    assert (result.stop, result.answer) == ("stuck", "")


def test_it_can_be_switched_off():
    assert Agent(circling("a"), [look], check_repeats=False).run("Go").stop == "max_steps"


@pytest.mark.parametrize("states", [['{"status": "pending"}'] * 7 + ["done"], [f"{n}0%" for n in range(8)]])
def test_polling_is_left_alone(states):
    answers = iter(states)

    def poll(key: str) -> str:
        return next(answers)

    result = Agent(ScriptedModel([call("poll", "job")] * 8 + ["Final Answer: done"]), [poll]).run("Wait")
    assert (result.stop, steering(result)) == ("answer", [])


def test_something_new_between_repeats_is_progress():
    replies = [call("look", key) for key in "aabaacaad"] + ["Final Answer: ok"]
    assert Agent(ScriptedModel(replies), [look]).run("Go").stop == "answer"
