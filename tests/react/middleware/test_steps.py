import pytest

from react import Prices, UsageError, tool
from react.events import Observed, Rejected, Replied
from react.middleware import CallTool, choose_model, choose_prompt, only
from react.testing import ScriptedModel
from tests.support.doors import action, final, is_summary, scripted, text_of


@tool
def sign_in() -> str:
    return "welcome"


@tool
def wire_money() -> str:
    return "sent"


def test_only_sees_one_kind(door):
    @only(CallTool)
    def shout(need):
        return (yield need).upper()

    ran = door(scripted(action("sign_in"), final("quiet"), tools=[sign_in], middleware=[shout]))
    assert (ran.all(Observed)[0].text, ran.answer) == ("WELCOME", "quiet")


def test_only_needs_a_kind():
    with pytest.raises(UsageError, match="@only"):
        only(lambda need: (yield need))


def test_a_model_for_each_step(door):
    big = ScriptedModel([final()], name="big")
    later = choose_model(lambda run: big if run.steps else None)
    ran = door(scripted(action("sign_in"), tools=[sign_in], middleware=[later]))
    assert [reply.model for reply in ran.all(Replied)] == ["scripted", "big"]


def test_summaries_are_left_alone():
    big = ScriptedModel(lambda request: final("word " * 50), name="big")
    middleware = [choose_model(lambda run: big), choose_prompt(lambda run: "Be kind.")]
    agent = scripted(lambda request: "A summary.", middleware=middleware, memory_tokens=60)
    for _ in range(3):
        agent.run("Go on.", session="s")
    assert agent.model.requests and all(map(is_summary, agent.model.requests))
    assert all("Be kind." in text_of(request) for request in big.requests)


def test_a_dearer_model_cannot_overrun_the_cost_cap():
    def run(prices):
        chosen = ScriptedModel([final()], prices=prices)
        agent = scripted(prices=Prices(1, 1), max_cost=0.01, middleware=[choose_model(lambda run: chosen)])
        return agent.run("Hello?").stop, [request.max_tokens for request in chosen.requests]

    assert run(Prices(0, 70)) == ("answer", [142])
    assert run(Prices(1e6, 1e6)) == ("budget", [])
    with pytest.raises(UsageError, match="prices of every model"):
        run(None)


@pytest.mark.parametrize("first", [["sign_in"], [sign_in]])
def test_a_tool_that_a_step_does_not_offer_is_neither_shown_nor_run(door, first):
    def signed_in(run):
        return any(isinstance(event, Observed) for event in run.events)

    gate = choose_prompt(
        instructions=lambda run: None if signed_in(run) else f"Greet {run.context['user']}.",
        tools=lambda run: None if signed_in(run) else first,
    )
    replies = action("wire_money"), action("sign_in"), action("wire_money"), final()
    agent = scripted(*replies, tools=[sign_in, wire_money], middleware=[gate], instructions="You bank.")
    ran = door(agent, context={"user": "Li"})
    systems = [request.messages[0]["content"] for request in agent.model.requests]
    assert [("Greet Li." in text, "You bank." in text, "wire_money" in text) for text in systems] == [
        *[(True, False, False)] * 2,
        *[(False, True, True)] * 2,
    ]
    assert len(ran.all(Rejected)) == 1 and [event.text for event in ran.all(Observed)] == ["welcome", "sent"]


def test_no_tools_and_unknown_tools():
    agent = scripted(final(), tools=[sign_in], middleware=[choose_prompt(tools=lambda run: [])])
    agent.run("Hello?")
    assert "sign_in" not in text_of(agent.model.requests[0])
    with pytest.raises(UsageError, match="fly is not one of the agent's tools"):
        scripted(middleware=[choose_prompt(tools=lambda run: ["fly"])]).run("Hello?")
