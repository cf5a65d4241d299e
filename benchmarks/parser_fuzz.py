"""Fuzz the parser with atheris: `python benchmarks/parser_fuzz.py -max_total_time=120`.

The labelled replies are the seeds. A reply must not raise, must stream as it parses, and must read the same
once it has been written in the clean form.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["react"]):
    from react.events import Reset
    from react.parser import Actions, Final, ReplyStream, parse
    from react.parser.write import write_actions, write_final
    from react.text.files import read_jsonl
    from react.tool import by_name

FOLDER = Path(__file__).parents[1] / "fixtures" / "replies"
TOOLS = by_name(json.loads((FOLDER / "tools.json").read_text(encoding="utf-8")))


def check(data: bytes) -> None:
    reply = data.decode(errors="ignore")
    parse(reply, TOOLS, truncated=True)
    outcome = parse(reply, TOOLS)
    if isinstance(outcome, Actions):
        assert parse(write_actions(outcome.thought, outcome.calls), TOOLS).calls == outcome.calls, reply
    elif isinstance(outcome, Final):
        assert parse(write_final(outcome.thought, outcome.answer), TOOLS).answer == outcome.answer, reply
        assert streamed(reply, size=1 + len(data) % 9) == outcome.answer, reply


def streamed(reply: str, size: int) -> str:
    stream, answer = ReplyStream(TOOLS), ""
    events = [event for at in range(0, len(reply), size) for event in stream.feed(reply[at : at + size])]
    for event in events + stream.close():
        answer = "" if isinstance(event, Reset) else answer + event.text * (event.part == "answer")
    return answer


if __name__ == "__main__":
    corpus = Path(tempfile.mkdtemp(prefix="parser-fuzz-"))
    for path in FOLDER.glob("*.jsonl"):
        for _, case in read_jsonl(path):
            (corpus / case["id"]).write_bytes(case["reply"].encode())
    atheris.Setup(
        [*sys.argv, "-max_len=400", "-timeout=5", f"-artifact_prefix={corpus}/", str(corpus)], check
    )
    atheris.Fuzz()
