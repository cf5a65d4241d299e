from pathlib import Path

import pytest

from react import Agent, ToolError
from react.evaluation import Task, evaluate, find_fault, load_suite
from react.evaluation.public import Function, calls_match, search_tool, stub
from react.events import Call
from react.testing import ScriptedModel

DATA = Path(__file__).parents[4] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public sets are not beside the checkout")

TRIP = {
    "trip": {"city": ["New York", "NY"], "days": [2.0], "stops": ["", [{"at": ["A"], "rest": ["", True]}]]}
}


@pytest.mark.parametrize(
    ("args", "fits"),
    [
        ({"city": "new-york", "days": 2}, True),
        ({"city": "N.Y.", "days": 2.0, "stops": [{"at": "a"}]}, True),
        ({"city": "York", "days": 2}, False),
        ({"city": "NY"}, False),
        ({"city": "NY", "days": "2"}, False),
        ({"city": "NY", "days": 2, "fast": True}, False),
        ({"city": "NY", "days": 2, "stops": [{"at": "A", "rest": 1}]}, False),
        ({"city": "NY", "days": 2, "stops": [{"at": "A"}, {"at": "A"}]}, False),
    ],
)
def test_arguments_are_compared_as_bfcl_does(args, fits):
    assert calls_match([Call("trip", args)], [TRIP]) is fits


def test_calls_may_come_in_any_order_but_not_in_another_number():
    one, two, expected = Call("f", {"x": 1}), Call("f", {"x": 2}), [{"f": {"x": [1]}}, {"f": {"x": [2]}}]
    assert calls_match([two, one], expected)
    for calls in ([one], [one, one], [one, two, two], [one, Call("g", {"x": 2})]):
        assert not calls_match(calls, expected)


def test_bfcl_type_names_become_json_schema():
    properties = {
        "type": {"type": "tuple", "items": {"type": "float"}},
        "x": {"type": "any", "optional": True},
    }
    assert stub(Function(name="f", parameters={"type": "dict", "properties": properties})).parameters == {
        "type": "object",
        "properties": {"type": {"type": "array", "items": {"type": "number"}}, "x": {}},
    }


@pytest.mark.parametrize(
    ("wanted", "replies", "solved"),
    [
        ([1], [1], True),
        ([1], [2], False),
        ([1, 2], [2, 1], True),
        ([1, 2], [1, None], False),
        ([], [None], True),
        ([], [1], False),
    ],
)
def test_a_bfcl_run_ends_as_soon_as_it_can_be_scored(wanted, replies, solved):
    function = {"name": "m.f", "parameters": {"type": "dict", "properties": {"x": {"type": "integer"}}}}
    calls = [{"m.f": {"x": [x]}} for x in wanted]
    task = Task(id="t", question="Try 1 and 2.", expected=None, functions=[function], calls=calls)
    script = [f'Action: m.f\nAction Input: {{"x": {x}}}' if x else "Final Answer: No." for x in replies]
    row, _ = evaluate(Agent(ScriptedModel(script)), task)
    assert (row.solved, row.steps, row.stop) == (solved, len(replies), "answer")


def test_unreadable_replies_do_not_solve_an_irrelevance_task():
    task = Task(id="t", question="Hello?", expected=None, functions=[{"name": "f"}], calls=[])
    row, _ = evaluate(Agent(ScriptedModel(lambda request: "Action: nothing"), max_steps=2), task)
    assert (row.fault, row.retries) == ("empty", 2)


def test_search_prefers_titles_and_rare_words():
    search = search_tool(
        {"Elm Park": "A park by Ash Lake.", "Ash Lake": "A lake with herons.", "Oak": "A tree."}
    )
    assert search("ash lake") == "[Ash Lake] A lake with herons.\n\n[Elm Park] A park by Ash Lake."
    assert search("a tree").startswith("[Oak]")
    with pytest.raises(ToolError):
        search("granite")


def an_accepted(choices):
    value = next((choice for choice in choices if choice != ""), "")
    return [an_accepted([item]) for item in value] if isinstance(value, list) else _filled(value)


def _filled(value):
    if not isinstance(value, dict):
        return value
    return {key: an_accepted(found if isinstance(found, list) else [found]) for key, found in value.items()}


@needs_data
def test_every_bfcl_row_accepts_its_own_ground_truth():
    tasks = load_suite(DATA / "bfcl")
    assert {task.kind for task in tasks} == {"simple", "multiple", "parallel", "irrelevance"}
    for task in tasks:
        calls = [Call(name, _filled(args)) for call in task.calls for name, args in call.items()]
        assert calls_match(calls, task.calls), task.id
        assert {call.tool for call in calls} <= {tool.name for tool in task.load_tools()}


@needs_data
@pytest.mark.parametrize("name", ["gsm8k.jsonl", "hotpotqa.jsonl"])
def test_every_row_accepts_its_own_answer(name):
    for task in load_suite(DATA / name):
        for answer in (task.expected, f"The answer is {task.expected}."):
            assert find_fault(answer, task.expected, task.question) == "", task.id
