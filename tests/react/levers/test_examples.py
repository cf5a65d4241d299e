import json

import pytest

from react import Agent, UsageError, save_trace, tool
from react.levers.examples import load_examples
from react.testing import ScriptedModel
from react.tools import calculator


def price(item: str) -> float:
    return {"tea": 3.75}[item]


def stock(item: str) -> int:
    return 61


def system_prompt(tools, **options):
    model = ScriptedModel(["Final Answer: hi"])
    Agent(model, tools, **options).run("Hello")
    system, question = model.requests[0].messages
    assert question["content"] == "Hello"
    return system["content"]


def run_of(question, *calls):
    replies = [f"Action: {name}\nAction Input: {json.dumps({'item': item})}" for name, item in calls]
    return Agent(ScriptedModel(["Action: oops", *replies, "Final Answer: done"]), [price, stock]).run(
        question
    )


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_example_follows_the_settings(lang):
    assert "Action: calculator\n" in system_prompt([price, calculator], lang=lang)
    assert "Action: price" not in system_prompt([price], lang=lang)
    assert "Thought" not in system_prompt([price], lang=lang, thought=False)
    bare = system_prompt([price], lang=lang, examples=False)
    assert "find_concert" not in bare
    assert "Action Input:" in bare


def test_an_authors_example_is_shown():
    assert '{"item": "green tea"}' in system_prompt([tool(price, examples=[{"item": "green tea"}])])


def test_a_saved_run_becomes_a_clean_example(tmp_path):
    save_trace(run_of("Price of tea?", ("price", "tea")).events, tmp_path / "run.jsonl")
    prompt = system_prompt([price], examples=load_examples(tmp_path / "run.jsonl"))
    assert 'Price of tea?\nAction: price\nAction Input: {"item": "tea"}\nObservation: 3.75' in prompt
    assert "oops" not in prompt


def test_of_an_evaluation_the_solved_runs_that_show_the_most_tools_are_learned(tmp_path):
    runs = {
        "one": (True, run_of("one", ("price", "tea"))),
        "both": (True, run_of("both", ("price", "tea"), ("stock", "tea"))),
        "failed call": (True, run_of("failed call", ("price", "tar"), ("stock", "tea"))),
        "wrong": (False, run_of("wrong", ("stock", "tea"), ("price", "tea"))),
    }
    for name, (_, result) in runs.items():
        save_trace(result.events, tmp_path / name)
    rows = [json.dumps({"solved": solved, "trace": name}) for name, (solved, _) in reversed(runs.items())]
    (tmp_path / "results.jsonl").write_text("\n".join(rows))
    assert [run[0].question for run in load_examples(tmp_path)] == ["both"]


def test_a_trace_with_no_answer_is_refused(tmp_path):
    save_trace(run_of("cut", ("price", "tea")).events[:-1], tmp_path / "run.jsonl")
    with pytest.raises(UsageError, match="no successful run"):
        load_examples(tmp_path / "run.jsonl")
