import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from react.cli import main
from react.evaluation.results import file_name
from react.trace import load_trace
from tests.support.server import Say, Server, error

USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
TASKS = [
    {"id": "elm", "kind": "lookup", "question": "How tall is the elm?", "expected": 37},
    {"id": "oak", "kind": "lookup", "question": "How tall is the oak?", "expected": 52},
    {"id": "../Hi", "kind": "[b]chat", "question": "Say hello.", "expected": "hello"},
]
TOOLS = 'from react import tool\n@tool\ndef height(tree: str) -> int:\n    "In metres."\n    return 37\n'


def model(body):
    last = body["messages"][-1]["content"]
    call = 'Action: height\nAction Input: {"tree": "elm"}'
    text = "Final Answer: Hello." if "hello" in last else "Final Answer: 37" if "37" in last else call
    return Say(text, usage=USAGE)


def write_suite(tasks):
    Path("suite.jsonl").write_text("\n".join(map(json.dumps, tasks)))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_suite(TASKS)
    Path("trees.py").write_text(TOOLS)
    with Server(then=model) as server:
        yield server


def run(server, *more):
    options = ["--model", "m", "--base-url", server.url, "--tools", "trees.py", "--without", "check-sources"]
    return CliRunner().invoke(main, ["eval", "suite.jsonl", *options, *more], catch_exceptions=False)


def rows(folder="out"):
    return {row["id"]: row for row in map(json.loads, Path(folder, "results.jsonl").read_text().splitlines())}


def test_a_run_leaves_rows_a_summary_and_traces(server):
    result = run(server, "--out", "out", "--json")
    printed, saved = json.loads(result.stdout), json.loads(Path("out/summary.json").read_text())
    assert result.exit_code == 0
    assert "[2/3, 1 solved] oak: failed (missing)" in result.stderr
    for summary in (printed, saved):
        assert (summary["solved"], summary["tasks"], summary["steps"]) == (2, 3, 5)
        assert summary["tokens"] == {"fresh": 200, "cached": 300, "output": 35}
        assert summary["kinds"]["lookup"]["interval"] == [0.0945, 0.9055]
    for row in rows().values():
        assert Path(row["trace"]).parent == Path("traces")
        assert load_trace(Path("out", row["trace"]))[-1].answer == row["answer"]


def test_the_table(server):
    lines = [line.split()[:8] for line in run(server).stdout.splitlines()]
    assert ["[b]chat", "1/1", "21-100%", "1", "0", "40", "60", "7"] in lines
    assert ["All", "2/3", "21-94%", "5", "0", "200", "300", "35"] in lines


def test_a_second_run_asks_only_for_what_is_missing(server):
    run(server, "--out", "out", "--limit", "2")
    with Path("out/results.jsonl").open("a") as file:
        file.write('{"id": "../Hi", "ki')
    assert json.loads(run(server, "--out", "out", "--json").stdout)["solved"] == 2
    assert json.loads(run(server, "--out", "out", "--json", "--id", "oak").stdout)["tasks"] == 1
    assert (len(server.requests), len(rows())) == (5, 3)


def test_an_edited_task_or_tool_is_run_again(server):
    run(server, "--out", "out")
    write_suite([TASKS[0], TASKS[1] | {"expected": 37}])
    run(server, "--out", "out")
    assert {name: row["solved"] for name, row in rows().items()} == {"elm": True, "oak": True}
    assert len(server.requests) == 7
    Path("trees.py").write_text(TOOLS.replace("37", "38"))
    assert "0 already done" in run(server, "--out", "out").stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (["--model", "n"], "model"),
        (["--max-steps", "3"], "max_steps"),
        (["--temperature", "1"], "model_options"),
    ],
)
def test_other_settings_never_share_a_folder(server, change, named):
    run(server, "--out", "out")
    refused = run(server, "--out", "out", *change)
    assert (refused.exit_code, len(rows())) == (2, 3)
    assert f"another {named}" in refused.stderr
    for options in ([], change, []):
        run(server, *options)
    assert len(list(Path("evals").iterdir())) == 2


def test_reused_replies_keep_their_tokens_and_seconds(server):
    server.script.append(Say("Final Answer: 37", usage=USAGE, delay=0.2))
    first = json.loads(run(server, "--out", "one", "--cache", "replies.db", "--json").stdout)
    asked = len(server.requests)
    again = json.loads(run(server, "--out", "two", "--cache", "replies.db", "--json").stdout)
    assert (len(server.requests), again["tokens"], again["solved"]) == (asked, first["tokens"], 2)
    assert rows("two")["elm"]["seconds"] >= 0.2
    run(server, "--cache", "replies.db", "--temperature", "1")
    assert len(server.requests) > asked
    assert run(server, "--cache", "replies.db", "--max-total-tokens", "9000").exit_code == 2


def test_files_that_are_not_ours_are_left_alone(server):
    Path("results.jsonl").write_text("mine")
    assert run(server, "--out", ".").exit_code == 2
    assert Path("results.jsonl").read_text() == "mine"


def test_secrets_stay_out_of_the_folder(server):
    run(server, "--out", "out", "--context", "token=hunter2", "--extra-body", '{"key": "hunter2"}')
    assert not any("hunter2" in path.read_text() for path in Path("out").rglob("*.json*"))


def test_a_task_on_which_the_model_failed_is_redone(server):
    server.script.append(error(401))
    assert run(server, "--out", "out").exit_code == 1
    assert (rows()["elm"]["stop"], rows()["elm"]["solved"]) == ("error", False)
    assert run(server, "--out", "out").exit_code == 0
    assert rows()["elm"]["solved"]


def test_a_model_that_keeps_failing_ends_the_run(server):
    write_suite([{"question": "?", "expected": 1}] * 9)
    server.then = error(401)
    result = run(server, "--out", "out")
    assert (result.exit_code, len(rows())) == (1, 3)
    assert "3 failures in a row" in result.stderr


def test_file_names_are_safe_and_distinct():
    names = [file_name(text) for text in ("a", "A", "a/", "../a", "题一", "题二", "x" * 300)]
    assert len({name.lower() for name in names}) == len(names)
    assert all(name.replace("-", "").isalnum() and len(name) < 80 for name in names)


@pytest.mark.parametrize(
    ("body", "edited"),
    [
        ("import heights_here; return 37", "heights_here.py"),
        ("from trees_pkg.inner import deep; return 37", "trees_pkg/deeper.py"),
        ("open('heights.csv').close(); return 37", "heights.csv"),
    ],
)
def test_a_change_to_what_a_tool_reads_makes_results_stale(server, body, edited):
    Path("trees_pkg").mkdir()
    Path("trees_pkg/inner.py").write_text("from . import deeper as deep")
    Path(edited).write_text("A = 1")
    Path("trees.py").write_text(TOOLS.replace("return 37", body))
    run(server, "--out", "out")
    assert "3 of the results are from an earlier run" in run(server, "--out", "out").stdout
    Path(edited).write_text("A = 2")
    assert "0 already done" in run(server, "--out", "out").stderr


def test_a_change_to_the_database_or_fresh_makes_results_stale(server):
    def reused(*more):
        return json.loads(run(server, "--sql", "d.db", "--limit", "1", "--json", *more).stdout)["reused"]

    with closing(sqlite3.connect("d.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (v)")
        assert (reused(), reused(), reused("--fresh")) == (0, 1, 0)
        database.executescript("INSERT INTO t VALUES (1)")
        assert reused() == 0


def test_a_suite_s_encoding_can_be_named(server):
    Path("suite.jsonl").write_text('{"question": "hello é", "expected": "hello"}', "cp850")
    run(server, "--out", "out", "--encoding", "cp850")
    assert rows()["1"]["question"] == "hello é"
