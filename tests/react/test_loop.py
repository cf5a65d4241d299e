import itertools
import threading
import time

import pytest

from react import ModelError, tool
from react.events import Failed, Observed, Planned, Rejected, Replied
from react.models.base import Reply
from tests.support.doors import action, final, last_said, scripted, text_of


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def counting():
    """A model that never answers, and never repeats itself."""
    numbers = itertools.count()
    return lambda request: action("add", a=next(numbers), b=1)


def test_think_act_observe_answer(door):
    agent = scripted("Thought: I add.\n" + action("add", a=2, b=3), final("5"), tools=[add])
    ran = door(agent, "What is 2 + 3?")
    assert (ran.answer, ran.stop) == ("5", "answer")
    kinds = [type(event).__name__ for event in ran.events]
    assert kinds == ["Asked", "Replied", "Planned", "Started", "Observed", "Replied", "Finished"]
    assert ran.all(Planned)[0].thought == "I add."
    assert last_said(agent.model.requests[1]) == "Observation: 5"


@pytest.mark.parametrize(
    "mistake",
    [
        "",
        "Thought: I should add them.",
        action("teleport", to="Mars"),
        action("add", a=2),
        action("add", a="two", b=3),
        'Action: add\nAction Input: {"a": 2, "b"',
        "<think>It is never closed",
    ],
)
def test_a_mistake_gets_feedback_and_the_run_goes_on(door, mistake):
    agent = scripted(mistake, final(), tools=[add])
    ran = door(agent)
    (rejected,) = ran.all(Rejected)
    assert ran.stop == "answer"
    assert not ran.all(Observed)
    assert last_said(agent.model.requests[1]).startswith(f"Observation: {rejected.feedback}")
    assert all(message["content"].strip() for message in agent.model.requests[1].messages)


def test_a_greeting_needs_no_marker(door):
    assert door(scripted("Hello! How can I help?", tools=[add])).answer == "Hello! How can I help?"


def test_prompts_only_grow_at_the_end(door):
    same = action("add", a=1, b=1)
    agent = scripted(
        same, "Thought: hm", same, action("add", a=2, b=2), final(), tools=[add], max_steps=4, remind=True
    )
    door(agent)
    prompts = [list(request.messages) for request in agent.model.requests]
    assert len(prompts) == 5
    for before, after in itertools.pairwise(prompts):
        assert after[: len(before)] == before


def test_the_record_holds_every_prompt(door):
    agent = scripted(action("add", a=1, b=1), "Thought: hm", final(), tools=[add])
    prompt = []
    for replied, request in zip(door(agent).all(Replied), agent.model.requests, strict=True):
        prompt[replied.kept :] = replied.sent
        assert prompt == request.messages


def test_a_reply_enters_the_history_clean_without_thinking_or_made_up_results(door):
    reply = (
        "<think>secret</think>**Action:** add\n**Action Input:** a=2, b=3\nObservation: 99\nFinal Answer: 99"
    )
    agent = scripted(Reply(reply, thinking="hidden"), final("5"), tools=[add])
    assert door(agent).answer == "5"
    assert agent.model.requests[1].messages[-2]["content"] == action("add", a=2, b=3).strip()
    assert "hidden" not in text_of(agent.model.requests[1])


def test_a_rejected_reply_is_kept_clipped_and_without_its_thinking(door):
    agent = scripted("<think>secret</think>Thought: " + "and so on " * 1000, final(), tools=[add])
    door(agent)
    kept = agent.model.requests[1].messages[-2]["content"]
    assert kept.startswith("Thought: and so on") and len(kept) < 1000


def test_the_step_cap_asks_once_for_the_best_answer(door):
    agent = scripted(action("add", a=1, b=1), action("add", a=2, b=2), final("4"), tools=[add], max_steps=2)
    ran = door(agent)
    assert (ran.answer, ran.stop) == ("4", "max_steps")
    assert [replied.purpose for replied in ran.all(Replied)] == ["step", "step", "last_step"]


def test_the_default_cap_is_fifteen_steps_and_can_just_stop(door):
    agent = scripted(counting(), tools=[add], last_step=False)
    ran = door(agent)
    assert (ran.answer, ran.stop, len(agent.model.requests)) == ("", "max_steps", 15)


@pytest.mark.parametrize(
    "last", [action("add", a=9, b=9), "Thought: I need more.", "", Reply("Final Answer: It", truncated=True)]
)
def test_a_scratchpad_is_never_passed_off_as_an_answer(door, last):
    ran = door(scripted(action("add", a=1, b=1), last, tools=[add], max_steps=1))
    assert (ran.answer, ran.stop, len(ran.all(Observed))) == ("", "max_steps", 1)


def test_an_answer_on_the_last_allowed_step_is_an_answer(door):
    assert door(scripted(action("add", a=1, b=1), final(), tools=[add], max_steps=2)).stop == "answer"


def test_rejected_replies_count_as_steps(door):
    numbers = itertools.count()
    agent = scripted(lambda request: f"Thought: {next(numbers)}", tools=[add], max_steps=3, last_step=False)
    assert (door(agent).stop, len(agent.model.requests)) == ("max_steps", 3)


def test_a_model_that_repeats_itself_is_stuck(door):
    agent = scripted(lambda request: action("add", a=1, b=1), tools=[add])
    assert door(agent).stop == "stuck"
    assert len(agent.model.requests) < 8


def test_read_only_calls_overlap_and_come_back_in_order(door):
    all_three = threading.Barrier(3, timeout=10)

    @tool(read_only=True)
    def look(n: int) -> str:
        all_three.wait()
        time.sleep((3 - n) * 0.01)
        return f"result {n}"

    agent = scripted("".join(action("look", n=n) for n in range(3)), final(), tools=[look])
    assert [seen.text for seen in door(agent).all(Observed)] == ["result 0", "result 1", "result 2"]
    said = last_said(agent.model.requests[1])
    assert said.index("result 0") < said.index("result 1") < said.index("result 2")


def test_other_calls_run_alone_and_in_order(door):
    log = []

    def work(n: int) -> None:
        log.append(("start", n))
        time.sleep(0.01)
        log.append(("end", n))

    tools = [tool(work, name="read", read_only=True), tool(work, name="write")]
    reply = action("read", n=0) + action("write", n=1) + action("write", n=2) + action("read", n=3)
    door(scripted(reply, final(), tools=tools))
    assert log == [(edge, n) for n in range(4) for edge in ("start", "end")]


def test_one_failure_among_concurrent_calls_spoils_no_other(door):
    @tool(read_only=True)
    async def invert(n: int) -> float:
        return 1 / n

    ran = door(scripted("".join(action("invert", n=n) for n in range(20)), final(), tools=[invert]))
    assert [seen.status for seen in ran.all(Observed)] == ["error"] + ["ok"] * 19
    assert len({seen.call.id for seen in ran.all(Observed)}) == 20


def test_a_model_that_cannot_be_used_raises_with_the_run_so_far_and_can_be_resumed(door):
    agent = scripted(action("add", a=1, b=1), ModelError("It is down."), final(), tools=[add])
    with pytest.raises(ModelError, match="It is down") as caught:
        door(agent, session="s")
    assert [type(event) for event in caught.value.events[-2:]] == [Observed, Failed]
    assert door.resume(agent, "s").stop == "answer"
    assert agent.model.requests[2].messages == agent.model.requests[1].messages


def test_a_rejected_reply_is_kept_without_what_it_made_up():
    agent = scripted('Action Input: {"host": "a"}\nObservation: 4242\nFinal Answer: 4242', final())
    agent.run("How busy is it?")
    sent = agent.model.requests[1].messages
    assert sent[-2]["content"] == 'Action Input: {"host": "a"}'
    assert "4242" not in sent[-1]["content"]


def test_an_input_that_ran_on_is_not_sent_back_to_be_copied(door):
    ran_on = Reply('Action: add\nAction Input: {"a": 1' + "11" * 200, truncated=True)
    agent = scripted(ran_on, final(), tools=[add])
    door(agent)
    assert agent.model.requests[1].messages[-2]["content"] == "Action: add\nAction Input:"
