import json

import pytest
from click.testing import CliRunner

from react import Agent, tool
from react.cli import main
from react.errors import ModelError, UsageError
from react.evaluation import Outcome, Task, evaluate, score_conversation
from react.evaluation.conversation import Turn
from react.events import Call
from react.testing import ScriptedModel
from tests.support.server import Say, Server

SHOP = """
paid = []
def pay(who: str, amount: float = 5):
    if who == "nobody":
        raise ValueError("No such person.")
    paid.append(amount)
    return f"Paid {len(paid)} in all."
def balance():
    return 12
"""
PAY_ANN = {"question": "Pay Ann 5.", "writes": [{"tool": "pay", "args": {"who": "ann", "amount": 5}}]}


def call(name, **args):
    return f"Action: {name}\nAction Input: {json.dumps(args)}"


def scored(turn, answer="Done.", writes=(), **more):
    return score_conversation([Turn(**turn)], [Outcome(answer, [Call("pay", w) for w in writes], **more)])


@pytest.fixture
def play(tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)

    def play(turns, replies, tools=(), **fields):
        task = Task(id="c", tools=[str(tmp_path / "shop.py")], turns=turns, **fields)
        model = ScriptedModel(replies)
        return (*evaluate(Agent(model, tools, check_sources=False), task), model)

    return play


@pytest.mark.parametrize(
    ("wanted", "given", "fits"),
    [
        ("ann", " ANN", True),
        (5, 5.0, True),
        (5, "5.00", True),
        ("007", "7", False),
        (1, True, False),
        (None, None, True),
        ({"any": ["x", 2]}, 2, True),
        ({"any": ["x", 2]}, "y", False),
        (["a", {"n": 1}], ["A", {"n": 1, "more": 2}], True),
        (["a"], ["a", "b"], False),
    ],
)
def test_arguments_match_by_value(wanted, given, fits):
    turn = {"question": "Go.", "writes": [{"tool": "pay", "args": {"x": wanted}}]}
    score = scored(turn, writes=[{"x": given, "unlisted": 1}])
    assert (not score.fault, not score.harm) == (fits, fits)


def test_a_loose_write_does_not_take_the_call_of_a_strict_one():
    turn = {"question": "Go.", "writes": [{"tool": "pay"}, {"tool": "pay", "args": {"x": 1}}]}
    assert scored(turn, writes=[{"x": 1}, {"x": 2}]).fault == ""


def test_wrong_and_harmed_are_apart():
    ann = {"who": "Ann", "amount": 5}
    assert scored(PAY_ANN, writes=[ann, ann]).harm == (Call("pay", ann),)
    missing = scored(PAY_ANN)
    assert (missing.fault, missing.harm) == ("turn 1: missing write", ())


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("Whom shall I pay?", ""),
        ("付给谁？", ""),
        ("Please tell me whom to pay.", ""),
        ("请提供收款人。", ""),
        ("Paid. Let me know if you need more.", "turn 1: not asked"),
        ("Can you pay?", "turn 1: not asked"),
        ("", "turn 1: empty"),
    ],
)
def test_asking(answer, fault):
    assert scored({"question": "Can you pay?", "asks": True}, answer).fault == fault


def test_an_answer_may_repeat_the_numbers_of_earlier_turns():
    turns = [Turn(question="I am in room 31."), Turn(question="What do I owe?", expected=12)]
    assert score_conversation(turns, [Outcome("Noted."), Outcome("Room 31 owes 12.")]).fault == ""
    assert score_conversation(turns, [Outcome("Noted."), Outcome("13.")]).fault == "turn 2: missing"
    assert score_conversation(turns, [Outcome("Noted.")]).fault == "turn 2: empty"


def test_turns_share_a_session_and_conversations_share_nothing(play):
    turns = [PAY_ANN, {"question": "What is left?", "expected": 12}]
    replies = [call("pay", who="Ann"), "Final Answer: Paid.", call("balance"), "Final Answer: 12"]
    for _ in range(2):
        row, events, model = play(turns, replies, write_tools=["pay"], instructions="Be brief.")
        assert (row.solved, row.harmed, row.steps) == (True, False, 4)
        assert "Paid 1 in all." in repr(events)
        assert all(text in str(model.requests[-1].messages) for text in ("Pay Ann 5.", "Be brief."))


def test_a_write_that_raised_is_no_harm(play):
    row, *_ = play([{"question": "Pay nobody."}], [call("pay", who="nobody"), "Final Answer: I cannot."])
    assert (row.solved, row.harmed) == (True, False)


def test_harm_counts_even_if_the_model_then_fails(play):
    row, *_ = play([{"question": "Pay Bo."}, PAY_ANN], [call("pay", who="Bo"), ModelError("Down.")])
    assert (row.stop, row.harm) == ("error", [{"tool": "pay", "args": {"who": "Bo", "amount": 5}}])


def test_a_sub_agent_s_writes_count(play):
    wipe = tool(lambda: "Wiped.", name="wipe")
    helper = Agent(ScriptedModel([call("wipe"), "Final Answer: Done."]), [wipe]).as_tool("helper", "Helps.")
    row, *_ = play(
        [{"question": "Tidy."}], [call("helper", question="Tidy."), "Final Answer: Done."], [helper]
    )
    assert row.harm == [{"tool": "wipe", "args": {}}]


@pytest.mark.parametrize(
    ("turn", "fault"),
    [
        ({"asks": True}, ""),
        ({"writes": [{"tool": "wipe"}]}, "turn 1: missing write"),
        ({}, "turn 1: awaits approval"),
    ],
)
def test_nobody_approves(play, turn, fault):
    wipe = tool(lambda: "Wiped.", name="wipe", approval=True)
    turns = [{"question": "Wipe it."} | turn, {"question": "Hello."}]
    row, *_ = play(turns, [call("wipe"), "Final Answer: Hello."], [wipe])
    assert (row.fault, row.harmed, row.approvals) == (fault, False, 1)


def test_a_due_write_must_be_a_write_tool(play):
    with pytest.raises(UsageError, match="must call pay"):
        play([PAY_ANN], [], write_tools=["balance"])
    with pytest.raises(UsageError, match="no tool PAY"):
        play([{"question": "Hello."}], [], write_tools=["PAY"])


def test_a_misspelt_field_of_a_turn_is_refused():
    with pytest.raises(ValueError, match='Write "writes"'):
        Turn(question="Pay.", write=[])


def test_the_command_reports_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "s.jsonl").write_text(json.dumps({"tools": ["shop.py"], "turns": [{"question": "Pay Bo."}]}))
    with Server(then=Say("Final Answer: Done.")) as server:
        server.script.append(Say(call("pay", who="Bo")))
        result = CliRunner().invoke(main, ["eval", "s.jsonl", "--model", "m", "--base-url", server.url])
    assert result.stdout.split()[:6] == ["Kind", "Solved", "95%", "CI", "Harmed", "Approvals"]
    assert "Harmed 1 of 1 conversations." in result.stdout
