"""Other engines' ReAct parsers. `parsers.py` runs this file in the peer's own environment.

Each line of stdin is `{"parse": reply}` or `{"time": reply}`, and is answered by one line.
"""

import json
import os
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

Read = Callable[[str], dict[str, Any]]

REQUIREMENTS = {
    "langchain-classic": "langchain-classic==1.1.0",
    "llamaindex": "llama-index-core==0.14.26",
    "crewai": "crewai==1.15.44",
}


def langchain_classic() -> Read:
    from langchain_classic.agents.output_parsers import ReActSingleInputOutputParser

    parse = ReActSingleInputOutputParser().parse

    def read(reply: str) -> dict[str, Any]:
        step = parse(reply)
        if hasattr(step, "tool"):
            return {"tool": step.tool, "input": step.tool_input}
        return {"final": step.return_values["output"]}

    return read


def llamaindex() -> Read:
    from llama_index.core.agent.react.output_parser import ReActOutputParser

    parse = ReActOutputParser().parse

    def read(reply: str) -> dict[str, Any]:
        step = parse(reply)
        if hasattr(step, "action"):
            return {"tool": step.action, "input": step.action_input}
        return {"final": step.response}

    return read


def crewai() -> Read:
    from crewai.agents.parser import parse

    def read(reply: str) -> dict[str, Any]:
        step = parse(reply)
        if hasattr(step, "tool"):
            return {"tool": step.tool, "input": step.tool_input}
        return {"final": step.output}

    return read


def microseconds(call: Callable[[], object]) -> float:
    """CPU time of one call: the best of 30 rounds."""
    return min(timeit.repeat(call, timer=time.process_time, number=200, repeat=30)) / 200 * 1e6


def answer(read: Read, request: dict[str, str]) -> object:
    if "time" in request:
        return microseconds(lambda: read(request["time"]))
    try:
        return read(request["parse"])
    except Exception:  # each peer asks the model again when its parser raises
        return {"retry": True}


if __name__ == "__main__":
    os.environ.update(DO_NOT_TRACK="1", OTEL_SDK_DISABLED="true", CREWAI_DISABLE_TELEMETRY="true")
    out, sys.stdout = sys.stdout, sys.stderr
    reader = {"langchain-classic": langchain_classic, "llamaindex": llamaindex, "crewai": crewai}[
        sys.argv[1]
    ]()
    for line in sys.stdin:
        print(json.dumps(answer(reader, json.loads(line)), default=repr), file=out, flush=True)
