import pytest

from react.events import Observed, Rejected, Replied
from react.models.base import Reply
from tests.support.doors import action, final, scripted

START = "The harbour opens at dawn, and the first ferry leaves for the nor"
WHOLE = f"{START}thern islands."


def cut(text):
    return Reply(text, truncated=True)


@pytest.mark.parametrize(
    "rest",
    [
        "thern islands.",
        "ferry leaves for the northern islands.",
        final(WHOLE),
        "<think>Where was I?</think>thern islands.",
    ],
)
def test_a_cut_off_answer_is_continued_and_joined(door, rest):
    agent = scripted(cut(f"Thought: I know.\n{final(START)}"), rest)
    ran = door(agent)
    assert (ran.answer, ran.stop) == (WHOLE, "answer")
    assert [replied.purpose for replied in ran.all(Replied)] == ["step", "continue"]
    assert START in agent.model.requests[1].messages[-2]["content"]


def test_chinese_is_joined_without_a_space(door):
    assert (
        door(scripted(cut(final("华东区卖得最")), cut("好的是"), final("水壶。"))).answer
        == "华东区卖得最好的是水壶。"
    )


def test_thinking_that_was_cut_off_is_no_part_of_the_answer(door):
    assert door(scripted(cut(final(START)), cut("<think>Where was"), "thern islands.")).answer == WHOLE


def test_an_empty_continuation_does_not_make_half_an_answer_whole(door):
    assert door(scripted(cut(final(START)), "", final(WHOLE))).answer == WHOLE


def test_continuing_counts_toward_the_step_cap(door):
    agent = scripted(lambda request: cut(final(START)), max_steps=3, last_step=False)
    ran = door(agent)
    assert (ran.stop, ran.answer, len(agent.model.requests)) == ("max_steps", "", 3)


def test_a_cut_off_call_is_never_run(door):
    def remove(path: str) -> None: ...

    ran = door(scripted(cut("Action: remove\nAction Input: /home"), final(), tools=[remove]))
    assert ran.all(Rejected) and not ran.all(Observed)


def clock() -> str:
    return "12:30"


@pytest.mark.parametrize(
    "promise", ["Let me look.", "Einen Moment, ich schaue nach.", "请稍等。", "少々お待ちください。"]
)
def test_a_promise_in_any_language_gets_its_chance_to_be_kept(door, promise):
    assert door(scripted(promise, action("clock"), "It is 12:30.", tools=[clock])).answer == "It is 12:30."


@pytest.mark.parametrize("then", [[], [""], ["That is all."], ["Final Answer: We should use PostgreSQL."]])
def test_a_short_answer_with_no_marker_stands(door, then):
    assert (
        door(scripted("We should use PostgreSQL.", *then, tools=[clock])).answer
        == "We should use PostgreSQL."
    )


@pytest.mark.parametrize(
    ("text", "tools"), [("Which city?", [clock]), ("Word " * 40, [clock]), ("Hello.", [])]
)
def test_one_that_asks_is_long_or_has_no_tool_to_promise_costs_no_second_call(text, tools):
    agent = scripted(text, tools=tools)
    assert (agent.run("Hi.").answer, len(agent.model.requests)) == (text.strip(), 1)
