from itertools import cycle

import pytest
import regex

from react import Agent, tool
from react.events import Noted, Observed
from react.testing import ScriptedModel
from tests.support.doors import action, final, last_said, small, steps_of

ASK, CREDIT = "Credit 30 on ticket 12.", action("credit", ticket=12, amount=30)
ONCE = [("credit", 12, 30)]


@tool(read_only=True)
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


def obliging(reply, times):
    """A capable model: it quotes the code that it is given, and stops when the work is done."""

    def answer(request):
        code = regex.search(r"again-\d+", str(request.messages))
        return final() if times() else f"Thought: {code[0] if code else 'First.'}\n{reply}"

    return ScriptedModel(answer)


@pytest.mark.parametrize("flags", [{"repeatable": True}, {"read_only": True, "volatile": True}])
def test_a_tool_that_says_so_may_be_polled(flags):
    answers = iter(["läuft noch"] * 7 + ["fertig"])
    poll = tool(lambda: next(answers), name="poll", **flags)
    result = Agent(ScriptedModel([action("poll")] * 8 + [final()]), [poll]).run("Wait")
    assert (result.stop, steering(result), result.calls[-1].text) == ("answer", [], "fertig")


def test_a_result_that_changes_is_progress_and_one_that_says_waiting_is_not():
    def stop(answers):
        poll = tool(lambda: next(answers), name="poll", read_only=True)
        return Agent(ScriptedModel([action("poll")] * 8 + [final()]), [poll]).run("Wait").stop

    assert (stop(iter(range(9))), stop(cycle(["Still processing, waiting."]))) == ("answer", "stuck")


@pytest.mark.parametrize("read_only", [False, True])
def test_a_capable_model_repeats_by_quoting_its_code(door, read_only):
    moves = []
    move = tool(lambda: moves.append(1), name="move", read_only=read_only)
    assert door(Agent(obliging(action("move"), lambda: len(moves) == 6), [move]), "Move on.").stop == "answer"
    assert len(moves) == 6


def test_a_small_model_gets_no_code_and_the_user_is_asked_if_they_named_a_count():
    moves = []
    agent = Agent(small(*[action("move")] * 4), [tool(lambda: moves.append(1), name="move")])
    result = agent.run("Move three squares.")
    while result.stop == "approval":
        assert "once more?" in result.answer
        result = agent.resume(result, approve=True)
    assert len(moves) == 3 and "again-" not in str(agent.model.requests)


@pytest.mark.parametrize("make", [lambda *replies: ScriptedModel([*replies, final()]), small])
@pytest.mark.parametrize(
    "replies",
    [
        [CREDIT, CREDIT],
        [CREDIT + CREDIT],
        [CREDIT] * 4,
        [CREDIT, action("credit", amount="30.0", notify=True, ticket=12)],
        [CREDIT, action("void", ticket=12), CREDIT],
        [CREDIT, action("takings"), CREDIT],
    ],
)
def test_a_write_runs_once_and_the_model_is_told_what_it_gave(door, desk, ran, make, replies):
    done = door(Agent(make(*replies), desk), "Credit 30 on ticket 12, for 2 seats.")
    assert [call for call in ran if call[0] == "credit"] == ONCE
    assert "Receipt 1" in next(seen.text for seen in done.all(Observed) if seen.status == "held")


def test_the_user_may_ask_again(desk, ran):
    agent = Agent(ScriptedModel([CREDIT, final()] * 2), desk)
    assert [len(agent.run(words, session="s").calls) for words in (ASK, "Once more.")] == [1, 1]


def test_after_a_write_fails_the_later_ones_of_its_reply_wait(desk, ran):
    model = ScriptedModel([action("void", ticket=12) + CREDIT, CREDIT, final()])
    result = Agent(model, desk).run(ASK)
    assert [seen.status for seen in result.events if isinstance(seen, Observed)] == ["error", "held", "ok"]
    assert [(outcome.call.tool, outcome.status) for outcome in result.calls] == [
        ("void", "error"),
        ("credit", "ok"),
    ]


def test_a_small_model_does_not_send_a_message_again_in_other_words(desk, ran):
    texts = ["The show is late tonight, sorry.", "Sorry, we begin late tonight."]
    model = small(
        *(action("mail", to="ada", text=text) for text in texts), action("mail", to="bo", text=texts[0])
    )
    Agent(model, desk).run("Tell ada and bo that we are late.")
    assert ran == [("mail", "ada"), ("mail", "bo")]
    assert "mail" not in steps_of(model)[2].grammar


def test_an_unmarked_lookup_is_read_again_after_a_write(desk, ran):
    checks = {"kind": lambda tool: "read" if "takings" in tool else "write"}
    Agent(small(action("takings"), CREDIT, action("takings"), checks=checks), desk).run(ASK)
    assert ran == [("takings",), *ONCE, ("takings",)]


def test_a_sub_agent_that_is_asked_twice_writes_once(desk, ran):
    clerk = Agent(ScriptedModel([CREDIT, final()] * 2), desk).as_tool("clerk", "")
    model = ScriptedModel(
        [action("clerk", question="Credit it."), action("clerk", question="Well?"), final()]
    )
    assert [o.call.tool for o in Agent(model, [clerk]).run(ASK).calls if o.write] == ["credit"]
    assert ran == ONCE


def test_the_last_step_is_told_what_was_done(desk):
    model = ScriptedModel([CREDIT, final()])
    Agent(model, desk, max_steps=1).run(ASK)
    assert 'credit {"ticket": 12, "amount": 30}' in last_said(model.requests[1])


def test_something_new_between_repeats_is_progress():
    replies = [call("look", key) for key in "aabaacaad"] + ["Final Answer: ok"]
    assert Agent(ScriptedModel(replies), [look]).run("Go").stop == "answer"


def test_a_write_waits_on_one_that_failed_in_an_earlier_reply_or_in_a_sub_agent(desk, ran):
    void = action("void", ticket=12)
    Agent(ScriptedModel([void, void + CREDIT, final()]), desk).run(ASK)
    clerk = Agent(ScriptedModel([void, final()]), desk).as_tool("clerk", "")
    Agent(ScriptedModel([action("clerk", question="Void it.") + CREDIT, final()]), [*desk, clerk]).run(ASK)
    assert ran == []


def test_a_sub_agent_s_sub_agent_does_not_repeat_the_first_agent_s_write(desk, ran):
    inner = Agent(ScriptedModel([CREDIT, final()]), desk).as_tool("inner", "")
    outer = Agent(ScriptedModel([action("inner", question="Go."), final()]), [inner]).as_tool("outer", "")
    Agent(ScriptedModel([CREDIT, action("outer", question="Go."), final()]), [*desk, outer]).run(ASK)
    assert ran == ONCE


@pytest.mark.parametrize("make", [lambda *replies: ScriptedModel(replies), small])
def test_a_write_of_unknown_outcome_is_made_again_in_a_later_turn_only_on_the_user_s_word(make):
    tries = []

    def pay() -> None:
        tries.append(1)
        if len(tries) == 1:
            raise KeyboardInterrupt

    agent = Agent(make(*[action("pay")] * 4, final()), [pay])
    with pytest.raises(KeyboardInterrupt):
        agent.run("Pay.", session="s")
    assert (agent.run("Did it work?", session="s").stop, len(tries)) == ("approval", 1)
    assert (agent.run("Yes, again.", session="s").stop, len(tries)) == ("answer", 2)


def test_a_failed_write_is_put_to_the_user_once_another_may_have_mended_it(desk):
    void = action("void", ticket=12)
    assert [call.tool for call in Agent(small(void, CREDIT, void, void), desk).run(ASK).pending] == ["void"]


def test_a_reworded_message_that_was_held_is_told_to_the_user(desk):
    texts = ["The show is late tonight, sorry.", "Please bring your own coat."]
    result = Agent(small(*(action("mail", to="ada", text=text) for text in texts)), desk).run(
        "Tell ada both."
    )
    assert "not run" in result.answer and "coat" in result.answer
