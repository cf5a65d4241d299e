import ast
from pathlib import Path

import jinja2
import pytest

from react import ToolError
from react.tools import calculator
from tests.support.doors import action, final, last_said, scripted

ROOT = Path(__file__).parents[2]
NODES = [node for path in ROOT.glob("tools/**/*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def told(door, expression="1/0", **settings):
    agent = scripted(action("calculator", expression=expression), final(), tools=[calculator], **settings)
    door(agent)
    return last_said(agent.model.requests[1])


def macros(lang):
    return {
        f"{path.stem}.{macro.name}": {argument.name for argument in macro.args}
        for path in ROOT.glob(f"prompts/{lang}/tools/*.jinja")
        for macro in jinja2.Environment().parse(path.read_text("utf-8")).find_all(jinja2.nodes.Macro)
    }


def calls_of(*names):
    return [node for node in NODES if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names]


@pytest.mark.parametrize("tool_timeout", [60, None], ids=["on a thread", "on the caller's"])
def test_a_tool_speaks_the_language_of_its_run_and_english_outside_it(door, tool_timeout):
    assert "除数为零。" in told(door, lang="zh", tool_timeout=tool_timeout)
    with pytest.raises(ToolError, match="Division by zero"):
        calculator("1/0")


def test_one_phrase_is_replaced_and_the_rest_stay(door, tmp_path):
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/calculator.jinja").write_text("{% macro division_by_zero() %}Not by 0.{% endmacro %}")
    assert "Not by 0." in told(door, prompts=tmp_path)
    assert "The expression is incomplete." in told(door, "1 +", prompts=tmp_path)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_phrases_are_those_that_the_tools_say(lang):
    known = macros(lang)
    assert known.keys() <= {node.value for node in NODES if isinstance(node, ast.Constant)}
    for call in calls_of("say"):
        given = {keyword.arg for keyword in call.keywords}
        for name in (node.value for node in ast.walk(call.args[0]) if isinstance(node, ast.Constant)):
            assert given == known[name] or None in given


def test_no_tool_words_an_error_by_itself():
    reasons = [call.args[0] for call in calls_of("ToolError", "Unavailable", "QueryFailed", "NotARead")]
    texts = [part for reason in reasons for part in getattr(reason, "values", [reason])]
    assert reasons and not [t.value for t in texts if isinstance(t, ast.Constant) and t.value.strip()]
