import json

import pytest
from click.testing import CliRunner

from react.cli import main
from tests.support.replies import FOLDER, rows

TOOLS = ("--tools", str(FOLDER / "tools.json"))


def run(text, *options):
    return CliRunner().invoke(main, ["parse", *options], input=text)


ADD = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("anthropic.json", json.dumps([{"name": "add", "input_schema": ADD}])),
        ("mcp.json", json.dumps({"tools": [{"name": "add", "inputSchema": ADD}]}, indent=2)),
        ("lines.jsonl", '{"name": "other"}\n' + json.dumps({"name": "add", "parameters": ADD})),
        ("mine.py", "from react import tool\n@tool\ndef add(a: int): ..."),
    ],
    ids=lambda value: value[:14],
)
def test_tools_in_the_forms_that_people_have_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    result = run('Action: add\nAction Input: {"a": "7"}', "--tools", str(tmp_path / name))
    assert result.stdout.endswith('Action     add {"a": 7}\n')


def test_built_in_tools_are_named_as_for_ask():
    result = run("Action: calculator\nAction Input: 1+1", "-t", "calculator,word_count")
    assert result.stdout.endswith('Action     calculator {"expression": "1+1"}\n')


def test_explains_a_reply():
    result = run("Thought: Look.\nAction: search\nAction Input: {'query': '长江'}", *TOOLS)
    assert result.exit_code == 0
    assert "thought    Look.\n" in result.stdout
    assert "repair     other_quotes at 3:16: 'query'\n" in result.stdout
    assert result.stdout.endswith('Action     search {"query": "长江"}\n')


def test_explains_a_retry_with_its_feedback():
    output = run("Action: serch\nAction Input: a", *TOOLS).stdout
    assert "Retry      unknown_tool at 1:9" in output and "The nearest name is search." in output
    assert "被截断" in run("Action: search\nAction Input: a", *TOOLS, "--truncated", "--lang", "zh").stdout


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in CliRunner().invoke(main, ["parse"], input="Final Answer: \x1b]0;x\x07").stdout


def test_jsonl_gives_the_labels():
    path = FOLDER / "cases.jsonl"
    lines = run("", str(path), "--jsonl", *TOOLS).stdout.splitlines()
    for case, line in zip(rows(path), lines, strict=True):
        assert json.loads(line).items() >= {"id": case["id"], **case["expect"]}.items()


def test_a_line_may_bring_its_own_tools_and_any_characters():
    lines = [
        {"reply": "Action: a()", "tools": [{"name": "a"}]},
        {"reply": "Final Answer: \ud800\u2028x"},
        {"reply": None},
    ]
    output = run("\ufeff" + "\r\n\r\n".join(map(json.dumps, lines)), "--jsonl").stdout
    first, second, third = map(json.loads, output.splitlines())
    assert first["actions"] == [{"tool": "a", "args": {}}]
    assert (second["final"], third["fault"]) == ("\ud800\u2028x", "empty")


def test_joined_files_and_old_line_ends_read_like_clean_ones():
    output = run('\ufeff{"reply": "Answer: a"}\r\ufeff{"Reply": "Answer: b"}\r', "--jsonl").stdout
    assert [json.loads(line)["final"] for line in output.splitlines()] == ["a", "b"]


@pytest.mark.parametrize("reason", [{"finish_reason": "MAX_TOKENS"}, {"Finish_Reason": "length"}])
def test_a_cut_off_call_is_a_retry_however_that_is_spelled(reason):
    line = json.dumps({"reply": "Action: run_sql\nAction Input: DELETE FROM t"} | reason)
    assert json.loads(run(line, "--jsonl", *TOOLS).stdout)["fault"] == "cut_off"


@pytest.mark.parametrize(
    ("tools", "text", "message"),
    [
        ("[", "", "line 1: not JSON"),
        ("[1]", "", "must be a list of objects"),
        ("[{}]", "", 'needs a "name"'),
        ("[]", '{"text": "a"}', 'line 1: each line must be an object with a "reply"'),
        ("[]", "Action: a", "standard input, line 1: not JSON"),
    ],
)
def test_bad_files_get_one_line(tmp_path, tools, text, message):
    (path := tmp_path / "tools.json").write_text(tools)
    result = run(text, "--jsonl", "--tools", str(path))
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1) and message in result.stderr
