import pytest

from react import Agent
from react.testing import ScriptedModel

QUESTION = "Which shelf holds the atlas?"


def look(key: str) -> str:
    return {"bad": lambda: 1 / 0, "none": list}.get(key, key.upper)()


def reminded(keys, question=QUESTION, **options):
    replies = [f'Action: look\nAction Input: {{"key": "{key}"}}' for key in keys]
    model = ScriptedModel([*replies, "Final Answer: there"])
    Agent(model, [look], **options).run(question)
    return [question in request.messages[-1]["content"] for request in model.requests[1:]]


@pytest.mark.parametrize("key", ["bad", "none"])
def test_the_question_follows_a_failed_or_empty_result(key):
    assert reminded(["a", key]) == [False, True]
    assert reminded(["a", key], remind=False) == [False, False]


def test_a_run_that_goes_well_hears_it_every_fourth_step():
    assert reminded("abcde") == [False, False, False, True, False]


def test_a_long_question_is_not_repeated():
    assert reminded(["bad"], question="Why? " * 200 + "Well?") == [False]
