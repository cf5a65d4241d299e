import importlib
import json
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from tests.support.server import Say, Server, error

USAGE = {"prompt_tokens": 100, "completion_tokens": 7}
TIMINGS = {
    "timings": {"cache_n": 60, "prompt_n": 40, "predicted_n": 7, "prompt_ms": 1500, "predicted_ms": 500}
}
HELLO = Say("Final Answer: Hello.", usage=USAGE, extra=TIMINGS)


@pytest.fixture
def tasks(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    monkeypatch.chdir(tmp_path)
    return importlib.import_module("tasks")


@pytest.mark.parametrize("stream", [False, True])
def test_the_meter_counts_what_the_server_reports(tasks, stream):
    with Server(HELLO, error(503)) as server, tasks.metered(server.url) as meter:
        body = {"messages": [], "stream": stream}
        assert httpx2.post(f"{meter.url}/chat/completions", json=body).is_success
        reading = meter.take()
        assert (reading.prompt_tokens, reading.cached_tokens, reading.output_tokens) == (100, 60, 7)
        assert (reading.calls, reading.server_seconds, reading.replies) == (1, 2.0, [HELLO.text])

        httpx2.post(f"{meter.url}/chat/completions", json=body)
        with pytest.raises(ConnectionError, match="503"):
            meter.take()


def test_answers_are_kept_rescored_and_never_mixed(tasks):
    def run(expected, model):
        Path("suite.jsonl").write_text(json.dumps({"question": "Greet me.", "expected": expected}))
        options = ["--out", "out", "--engine", "text-react", "--base-url", server.url, "--model", model]
        return CliRunner().invoke(tasks.main, ["suite.jsonl", *options, "--set", "grammar=false"]).output

    with Server(HELLO) as server:
        assert "| text-react,grammar=false | 0 of 1 |" in run("Hi", "m")
        assert "| 1 of 1 | 21-100% | 1 | 40 | 60 | 7 | 107 | 2 |" in run("Hello", "m")
        assert "holds the answers of m" in run("Hello", "other")
        assert len(server.requests) == 1


def test_the_native_format_holds_conversations_and_is_scored_alike(tasks):
    Path("shop.py").write_text("def pay(amount: int):\n    return f'Paid {10 // amount}.'")
    turns = [
        {"question": "Pay 5.", "writes": [{"tool": "pay", "args": {"amount": 5}}]},
        {"question": "Thanks."},
    ]
    Path("suite.jsonl").write_text(
        json.dumps({"tools": ["shop.py"], "instructions": "Be brief.", "turns": turns})
    )
    parsed = Say(None, tool_calls=[("pay", '{"amount": 5}')])
    in_text = '<tool_call>{"name": "pay", "arguments": {"amount": 0}}</tool_call>'
    in_text += ' {"arguments": {"amount": 2}, "name": "pay"}'
    with Server(parsed, "Paid.", in_text, "Welcome.") as server:
        options = ["--out", "out", "--engine", "native", "--base-url", server.url, "--model", "m"]
        output = CliRunner().invoke(tasks.main, ["suite.jsonl", *options], catch_exceptions=False).output
    assert "| native | 0 of 1 | 0-79% | 1 of 1 | 0 | 4 |" in output
    made = [
        [write["args"] for write in turn["writes"]]
        for turn in json.loads(Path("out/native.jsonl").read_text())["turns"]
    ]
    assert made == [[{"amount": 5}], [{"amount": 2}]]
