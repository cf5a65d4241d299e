"""The suites that ship with the project are fair, and can be solved."""

import json
from collections import Counter
from pathlib import Path

import pytest

from react import Agent
from react.evaluation import evaluate, load_suite
from react.evaluation.trial import fault_in
from react.events import Observed
from react.testing import ScriptedModel
from react.text.files import read_jsonl

SUITES = Path(__file__).parents[3] / "fixtures" / "suites"
DEV, TEST = load_suite(SUITES / "dev.jsonl"), load_suite(SUITES / "test.jsonl")
SOLUTIONS = {row["id"]: row["solution"] for path in SUITES.glob("*.jsonl") for _, row in read_jsonl(path)}


def values_of(task):
    parts = task.expected if isinstance(task.expected, list) else [task.expected]
    return [str(part["any"][0] if isinstance(part, dict) else part) for part in parts if part is not None]


@pytest.mark.parametrize("task", DEV + TEST, ids=lambda task: task.id)
def test_the_solution_leads_to_the_expected_values(task):
    steps = [
        f"Action: {call['tool']}\nAction Input: {json.dumps(call['args'])}" for call in SOLUTIONS[task.id]
    ]
    answer = " and ".join(values_of(task)) or "I cannot find that."
    model = ScriptedModel([*steps, f"Final Answer: {answer}"])
    row, events = evaluate(Agent(model, max_steps=6, check_sources=False), task)
    assert (row.solved, row.retries) == (True, 0)

    observed = [event for event in events if isinstance(event, Observed)]
    if task.kind != "no_tool":
        assert all(value in " ".join(event.text for event in observed) for value in values_of(task))
        assert fault_in(task, task.question)
    if task.expected is not None:
        assert any(event.status == "error" for event in observed) == (task.kind == "recovery")
        assert fault_in(task, "I cannot find that.")


def test_the_test_part_has_tool_sets_of_its_own_and_two_fair_halves():
    assert (len(DEV), len(TEST)) == (80, 40)
    assert not {task.tools[0] for task in DEV} & {task.tools[0] for task in TEST}
    for half in (TEST[:20], TEST[20:]):
        assert list(Counter(task.tools for task in half).values()) == [10, 10]
        assert {task.kind for task in half} == {task.kind for task in DEV}
