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


@pytest.mark.parametrize("key", ["bad", "none", "long" * 100], ids=len)
def test_the_question_follows_a_failed_empty_or_long_result(key):
    assert reminded(["a", key]) == [False, True]
    assert reminded(["a", key], remind=False) == [False, False]


def test_a_run_that_goes_well_hears_it_every_fourth_step():
    assert reminded("abcde") == [False, False, False, True, False]


@pytest.mark.parametrize("question", ["Who wrote it, and where is it?", "有多少页？在哪个书架？"])
def test_a_question_of_several_parts_follows_every_result(question):
    assert reminded("ab", question) == [True, True]


def test_a_chinese_question_is_to_be_thought_about_in_chinese():
    def sent(question):
        model = ScriptedModel(["Final Answer: ok"])
        Agent(model).run(question)
        return model.requests[0].messages[-1]["content"].removeprefix(question)

    assert "中文" in sent("主机 heron 的负载是多少？")
    assert sent("What does 你好 mean in English?") == sent("東京の天気は？") == ""


def test_a_long_question_is_not_repeated():
    assert reminded(["bad"], question="Why? " * 200 + "Well?") == [False]
