import pytest

from react import Context, SessionBusy, Tool, UsageError, tool
from react.events import ApprovalNeeded, Decided, Observed
from react.stores import InProcessStore
from tests.support.doors import action, final, last_said, scripted, text_of


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    """From a bare schema, so that nothing but the engine checks its arguments."""
    schema = {
        "type": "object",
        "properties": {"amount": {"type": "integer", "maximum": 100}},
        "required": ["amount"],
    }
    return Tool("pay", "Pay.", schema, lambda amount: paid.append(amount) or "Paid.", approval=True)


def waiting(ran):
    return [needed.call.id for needed in ran.all(ApprovalNeeded)]


def test_the_run_stops_and_another_agent_goes_on_with_it(door, pay, paid):
    store = InProcessStore()
    ran = door(scripted(action("pay", amount=5), tools=[pay], store=store), session="s")
    assert (ran.stop, ran.answer, paid) == ("approval", "", [])
    other = scripted(final(), tools=[pay], store=store)
    assert door.resume(other, "s").stop == "approval"
    assert (door.resume(other, "s", approve=True).answer, paid) == ("Done.", [5])
    assert (door.resume(other, "s", approve=True).answer, paid) == ("Done.", [5])


def test_an_agent_whose_tool_needs_no_approval_does_not_grant_it(door, pay, paid):
    store = InProcessStore()
    door(scripted(action("pay", amount=5), tools=[pay], store=store), session="s")
    lax = scripted(final(), tools=[tool(pay, approval=False)], store=store)
    assert (door.resume(lax, "s").stop, paid) == ("approval", [])


def test_each_call_gets_its_own_verdict(door, pay, paid):
    agent = scripted("".join(action("pay", amount=n) for n in (1, 2, 3, 4)), final(), tools=[pay])
    verdicts = dict(
        zip(waiting(door(agent, session="s")), [True, False, "Too much.", {"amount": "40"}], strict=True)
    )
    ran = door.resume(agent, "s", approve=verdicts)
    assert paid == [1, 40]
    assert [seen.status for seen in ran.all(Observed)] == ["ok", "refused", "refused", "ok"]
    said = last_said(agent.model.requests[-1])
    assert "Too much." in said and '{"amount": 40}' in said


def test_calls_keep_their_order_while_some_wait(door, pay, paid):
    free = tool(pay, name="tip", approval=False)
    reply = (
        action("tip", amount=1) + action("pay", amount=2) + action("pay", amount=3) + action("tip", amount=4)
    )
    agent = scripted(reply, final(), tools=[pay, free])
    first, second = waiting(door(agent, session="s"))
    assert (door.resume(agent, "s", approve={second: True}).stop, paid) == ("approval", [1])
    assert (door.resume(agent, "s", approve={first: True}).stop, paid) == ("answer", [1, 2, 3, 4])


def test_an_approval_covers_no_later_call(door, pay, paid):
    agent = scripted(action("pay", amount=1), action("pay", amount=2), final(), tools=[pay])
    (first,) = waiting(door(agent, session="s"))
    assert (door.resume(agent, "s", approve=True).stop, paid) == ("approval", [1])
    with pytest.raises(UsageError, match="waits for approval"):
        door.resume(agent, "s", approve={first: True})
    assert paid == [1]


def test_a_result_is_resumed_without_a_session_but_only_once(door, pay, paid):
    agent = scripted(action("pay", amount=1), action("pay", amount=2), final(), tools=[pay])
    result = agent.run("Pay twice.")
    assert [call.args for call in result.pending] == [{"amount": 1}]
    assert door.resume(agent, result, approve=True).stop == "approval"
    with pytest.raises(UsageError, match="waits for approval"):
        door.resume(agent, result, approve=True)  # it would approve a call that nobody has seen
    assert paid == [1]


def test_a_result_is_not_resumed_twice_at_once(pay, paid):
    agent = scripted(action("pay", amount=1), final(), tools=[pay])
    result = agent.run("Pay.")
    first = agent.stream_resume(result, approve=True)
    next(first)
    with pytest.raises(SessionBusy):
        agent.resume(result, approve=True)
    assert (list(first)[-1].stop, paid) == ("answer", [1])


def test_a_result_outlives_a_verdict_that_does_not_fit(pay, paid):
    agent = scripted(action("pay", amount=1), final(), tools=[pay])
    result = agent.run("Pay.")
    with pytest.raises(UsageError):
        agent.resume(result, approve={"no such id": True})
    assert (agent.resume(result, approve=True).stop, paid) == ("answer", [1])


@pytest.mark.parametrize(
    "verdict", [{"amount": 101}, {"amount": "lots"}, {"amuont": 1}, {"amount": object()}, 1, None]
)
@pytest.mark.parametrize("nested", [False, True])
def test_a_verdict_that_does_not_fit_changes_nothing(door, pay, paid, verdict, nested):
    agent = scripted(action("pay", amount=5), final(), tools=[pay])
    if nested:
        agent = scripted(action("clerk", question="Pay."), final(), tools=[agent.as_tool("clerk", "Pays.")])
    (call,) = waiting(door(agent, session="s"))
    with pytest.raises(UsageError):
        door.resume(agent, "s", approve={call: verdict})
    assert (door.resume(agent, "s", approve=True).stop, paid) == ("answer", [5])


@pytest.mark.parametrize("approve", ["no", 1, ["1-1"]])
def test_only_true_approves(pay, paid, approve):
    agent = scripted(action("pay", amount=5), final(), tools=[pay])
    with pytest.raises(UsageError, match="approve must be"):
        agent.resume(agent.run("Pay."), approve=approve)
    assert not paid


def test_a_new_question_refuses_what_was_waiting(door, pay, paid):
    agent = scripted(action("pay", amount=5), final(), tools=[pay])
    door(agent, session="s")
    assert door(agent, "Never mind.", session="s").stop == "answer"
    assert "not approved" in text_of(agent.model.requests[-1])
    door.resume(agent, "s", approve=True)
    _, stored = agent.assembly.store.read("s")
    assert [event.approved for event in stored if isinstance(event, Decided)] == [False] and not paid


def test_a_resumed_run_keeps_the_instructions_that_it_began_with(door, pay):
    agent = scripted(action("pay", amount=5), final(), tools=[pay], instructions="Be brief.")
    messages = [{"role": "system", "content": "Speak French."}, {"role": "user", "content": "Pay."}]
    door(agent, messages, session="s")
    door.resume(agent, "s", approve=True)
    before, after = agent.model.requests
    assert after.messages[: len(before.messages)] == before.messages


@pytest.mark.parametrize(("verdict", "expected"), [(True, [5]), (False, []), ({"amount": 7}, [7])])
def test_approval_reaches_through_two_sub_agents_rebuilt_from_the_store(door, pay, paid, verdict, expected):
    store = InProcessStore()

    def office(boss, manager, clerk):
        inner = scripted(clerk, tools=[pay]).as_tool("clerk", "Pays.")
        return scripted(
            boss, tools=[scripted(manager, tools=[inner]).as_tool("manager", "Asks.")], store=store
        )

    asking = office(
        action("manager", question="Pay."), action("clerk", question="Pay."), action("pay", amount=5)
    )
    (call,) = waiting(door(asking, session="s"))
    assert not paid
    ran = door.resume(office(final("3"), final("2"), final("1")), "s", approve={call: verdict})
    assert (ran.answer, paid) == ("3", expected)


def test_approving_a_sub_agent_does_not_approve_its_calls(door, pay, paid):
    clerk = scripted(action("pay", amount=5), final(), tools=[pay]).as_tool("clerk", "Pays.", approval=True)
    agent = scripted(action("clerk", question="Pay."), final(), tools=[clerk])
    door(agent, session="s")
    assert (door.resume(agent, "s", approve=True).stop, paid) == ("approval", [])
    assert (door.resume(agent, "s", approve=True).stop, paid) == ("answer", [5])


def test_a_new_question_refuses_a_sub_agent_s_waiting_call(door, pay, paid):
    clerk = scripted(action("pay", amount=5), tools=[pay]).as_tool("clerk", "Pays.")
    agent = scripted(action("clerk", question="Pay."), final(), tools=[clerk])
    door(agent, session="s")
    assert door(agent, "Never mind.", session="s").stop == "answer"
    assert (door.resume(agent, "s", approve=True).stop, paid) == ("answer", [])


@pytest.mark.parametrize(
    "condition",
    [
        lambda amount: amount > 50,
        lambda **args: args["amount"] > 50,
        lambda amount, context: amount > context["limit"],
    ],
)
def test_approval_can_depend_on_the_arguments(door, pay, paid, condition):
    agent = scripted(action("pay", amount=5), action("pay", amount=60), tools=[tool(pay, approval=condition)])
    assert (door(agent, context={"limit": 50}).stop, paid) == ("approval", [5])


def test_a_condition_that_fails_asks_and_one_that_cannot_work_is_refused(pay):
    assert scripted(action("pay", amount=5), tools=[tool(pay, approval=lambda: 1 / 0)]).run("Pay.").pending
    with pytest.raises(UsageError, match="takes amuont"):
        tool(pay, approval=lambda amuont: False)


def test_a_tool_given_as_a_dict_keeps_its_approval(paid):
    spec = {"name": "pay", "function": lambda: paid.append(1), "approval": True}
    assert (scripted(action("pay"), tools=[spec]).run("Pay.").stop, paid) == ("approval", [])


def test_confirm_asks_before_every_write_of_every_agent_and_no_lookup(pay, paid):
    tools = [tool(pay, approval=False), tool(pay, name="look", approval=False, read_only=True)]
    clerk = scripted(action("look", amount=1) + action("pay", amount=2), tools=tools).as_tool("clerk", "")
    result = scripted(action("clerk", question="Pay."), tools=[clerk], confirm=True).run("Pay.")
    assert ([call.tool for call in result.pending], paid) == (["pay"], [1])


def test_a_verdict_fits_no_call_of_a_session_that_was_begun_again(pay, paid):
    agent = scripted(action("pay", amount=5), action("pay", amount=99), tools=[pay])
    (old,) = agent.run("Pay.", session="s").pending
    agent.assembly.store.delete("s")
    agent.run("Pay.", session="s")
    with pytest.raises(UsageError, match="waits for approval"):
        agent.resume("s", approve={old.id: True})
    assert paid == []


@pytest.mark.parametrize(("verdict", "expected"), [(False, []), (True, [5]), ({"amount": 7}, [7])])
def test_a_call_is_put_to_the_person_once(door, pay, paid, verdict, expected):
    agent = scripted(action("pay", amount=5) * 2, action("pay", amount=5), final(), tools=[pay])
    (call,) = waiting(door(agent, session="s"))
    assert (door.resume(agent, "s", approve={call: verdict}).stop, paid) == ("answer", expected)


@pytest.mark.parametrize("passed", [False, True])
def test_arguments_changed_in_place_count_only_as_a_verdict_and_are_then_told(door, pay, paid, passed):
    agent = scripted(action("pay", amount=90), final(), tools=[pay])
    call = door(agent, session="s").all(ApprovalNeeded)[0].call
    call.args["amount"] = 17
    door.resume(agent, "s", approve={call.id: call.args if passed else True})
    assert (paid, "17" in last_said(agent.model.requests[-1])) == ([17 if passed else 90], passed)


def test_resuming_without_the_context_does_not_use_up_the_approval(paid):
    @tool(approval=True)
    def pay(context: Context) -> None:
        paid.append(context["user"])

    agent = scripted(action("pay"), final(), tools=[pay])
    agent.run("Pay.", session="s", context={"user": "li"})
    with pytest.raises(UsageError, match="Give again: user"):
        agent.resume("s", approve=True)
    assert (agent.resume("s", approve=True, context={"user": "li"}).stop, paid) == ("answer", ["li"])
