import pytest

from react import UsageError, tool
from react.events import Noted, Observed, Replied
from react.replay import fork, replay
from tests.support.sample_runs import DAY, act, agent, clean, conversation, divide, echo, final, run, troubled


def last_sent(forker, index=0):
    """The paragraphs of a request's newest message. Notes may follow the observations."""
    return forker.model.requests[index].messages[-1]["content"].split("\n\n")


def test_a_new_observation_reaches_the_model_and_nothing_runs_again():
    @tool
    def add(a: int, b: int) -> int:
        raise AssertionError("It ran.")

    forker = agent(final("1000"), tools=[add, echo, divide])
    result = fork(clean(), forker, 2, observation="1000")
    assert result.answer == "1000"
    assert last_sent(forker)[0] == "Observation: 1000"
    assert [(e.text, e.status) for e in result.events if isinstance(e, Observed)] == [
        ("5", "ok"),
        ("1000", "ok"),
    ]
    assert result.events[0].settings["forks"] == [{"step": 2, "edited": "observation", "call": 1}]


def test_a_new_reply_is_parsed_and_its_tool_is_run():
    forker = agent(final("50"))
    result = fork(clean(), forker, 2, reply=act("add", a=5, b=45))
    assert last_sent(forker)[0] == "Observation: 50"
    assert [e.model for e in result.events if isinstance(e, Replied)] == ["scripted", "edited", "scripted"]
    report = replay(result.events)
    assert (report.departure, report.rewordings) == (None, [])


@pytest.mark.parametrize("turn", [0, 1, 3, 4])
def test_with_no_change_the_model_gets_the_recorded_prompt(turn):
    """The date and the earlier turns too, though neither is the agent's."""
    events, prompt = conversation(5)[turn], []
    for event in events:
        if isinstance(event, Replied):
            prompt[event.kept :] = event.sent
    forker = agent(final("again"), today=None)
    assert fork(events, forker, 2).answer == "again"
    assert list(forker.model.requests[0].messages) == prompt
    assert str(DAY.year) in prompt[0]["content"]


def test_one_of_several_observations_and_the_feedback_can_be_changed():
    events = run(act("add", a=1, b=2) + "\n" + act("add", a=3, b=4), final("10"))
    forker = agent(final("ok"), final("ok"))
    fork(events, forker, 1, observation="seventy", call=2)
    assert [line.rpartition("] ")[2] for line in last_sent(forker)[:2]] == ["3", "seventy"]
    fork(troubled(), forker, 1, observation="Use add.")
    assert last_sent(forker, 1)[0] == "Observation: Use add."


def test_the_last_step_is_asked_for_once_and_a_higher_cap_lifts_it():
    def last_calls(result):
        return sum(isinstance(event, Noted) and event.kind == "last_step" for event in result.events)

    capped = run(act("add", a=1, b=2), final("3?"), max_steps=1)
    same = fork(capped, agent(final("3!"), max_steps=1), 2)
    assert (same.stop, last_calls(same)) == ("max_steps", 1)
    raised = fork(capped, agent(final("3!"), max_steps=5), 2)
    assert (raised.stop, last_calls(raised)) == ("answer", 0)


@pytest.mark.parametrize("detours", range(4))
def test_a_recorded_approval_never_covers_a_new_call(detours):
    """Call ids are places in a session, so some length of the first turn makes an old and a new one meet."""
    paid = []

    @tool(approval=True)
    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    first_turn = [*(act(f"nothing_{n}") for n in range(detours)), final("Hi.")]
    payer = agent(*first_turn, act("pay", amount=5), final("done"), tools=[pay])
    payer.run("Hello.", session="s")
    payer.run("Pay.", session="s")
    events = payer.resume("s", approve=True).events
    forker = agent(final("done"), tools=[pay])
    result = fork(events, forker, 2, reply=act("pay", amount=500))
    assert (result.stop, paid) == ("approval", [5])
    assert (forker.resume(result, approve=True).answer, paid) == ("done", [5, 500])


def test_a_fork_of_a_fork_keeps_only_the_marks_that_still_hold():
    first = fork(clean(), agent(final("7")), 2, observation="7").events
    later = fork(first, agent(), 3, reply=final("8")).events
    assert [mark["step"] for mark in later[0].settings["forks"]] == [2, 3]
    earlier = fork(first, agent(), 2, reply=final("8")).events
    assert [mark["edited"] for mark in earlier[0].settings["forks"]] == ["reply"]


@pytest.mark.parametrize(
    ("step", "change", "message"),
    [
        (9, {}, "no step 9: the run has 6"),
        (0, {}, "no step 0"),
        (6, {}, "only finishes the answer"),
        (5, {"observation": "x"}, "Step 5 has no observation"),
        (2, {"observation": "x", "call": 2}, "no call 2"),
        (2, {"observation": "x", "reply": "y"}, "not both"),
    ],
)
def test_a_fork_that_cannot_be_made_says_why(step, change, message):
    with pytest.raises(UsageError, match=message):
        fork(troubled(), agent(), step, **change)


def test_missing_tools_are_named():
    with pytest.raises(UsageError, match="tools: add, divide"):
        fork(clean(), agent(tools=[echo]), 1)
