"""Rows a second and peak memory of a batch of three-step rows, beside LangChain's `abatch`.

    python benchmarks/batch.py text-react 100000
    python benchmarks/batch.py text-react-writes 5000       # the tool is not marked read-only
    ENV/bin/python benchmarks/batch.py langchain 5000       # with langchain installed there

Both read and write JSONL, 32 rows at once. The model is a function in the process, which calls a tool twice
and then answers, so the figures are the engine's own cost. Imports are not timed.
"""

import asyncio
import functools
import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from peers import NO_TELEMETRY

CONCURRENCY = 32
RESULT = "In stock: 12."
ANSWER = "Both are in stock."

Job = Callable[[Path, Path], None]


async def stock(item: str) -> str:
    """Tell how many of an item are in stock."""
    return RESULT


def text_react(read_only: bool = True) -> Job:
    from react import Agent, tool
    from react.batch.job import open_batch
    from react.batch.workers import in_process
    from react.testing import ScriptedModel

    def reply(request: Any) -> str:
        model.requests.clear()  # it would keep them all
        seen = sum(RESULT in message["content"] for message in request.messages)
        call = f'Action: stock\nAction Input: {{"item": "{("bolt", "nut")[seen % 2]}"}}'
        return "Thought: Next.\n" + (call if seen < 2 else f"Final Answer: {ANSWER}")

    model = ScriptedModel(reply)
    agent = Agent(model, [tool(stock, read_only=read_only)])

    def job(source: Path, target: Path) -> None:
        with open_batch(source, target) as batch:
            for _ in batch.run(functools.partial(in_process, agent, CONCURRENCY), "scripted", {}):
                pass

    return job


def langchain() -> Job:
    os.environ.update(NO_TELEMETRY)
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools: Any, **options: Any) -> Any:
            return self

        def _generate(self, messages: Any, *args: Any, **options: Any) -> ChatResult:
            seen = sum(message.content == RESULT for message in messages)
            call = {"name": "stock", "args": {"item": ("bolt", "nut")[seen % 2]}, "id": f"call_{seen}"}
            message = AIMessage("", tool_calls=[call]) if seen < 2 else AIMessage(ANSWER)
            return ChatResult(generations=[ChatGeneration(message=message)])

        async def _agenerate(self, messages: Any, *args: Any, **options: Any) -> ChatResult:
            return self._generate(messages)

    agent = create_agent(Scripted(), [stock])

    def job(source: Path, target: Path) -> None:
        rows = [json.loads(line) for line in source.read_text().splitlines()]
        inputs = [{"messages": [("user", row["question"])]} for row in rows]
        results = asyncio.run(agent.abatch(inputs, {"max_concurrency": CONCURRENCY}))
        with target.open("w") as file:
            for row, result in zip(rows, results, strict=True):
                print(json.dumps(row | {"answer": result["messages"][-1].content}), file=file)

    return job


def main(engine: str, rows: str) -> None:
    engines = {
        "text-react": text_react,
        "text-react-writes": lambda: text_react(False),
        "langchain": langchain,
    }
    job, count = engines[engine](), int(rows)
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.jsonl"), Path(folder, "out.jsonl")
        with source.open("w") as file:
            for number in range(count):
                print(
                    json.dumps({"id": number, "question": f"A bolt and a nut for order {number}?"}), file=file
                )
        began, cpu_before = time.perf_counter(), time.process_time()
        job(source, target)
        wall, cpu = time.perf_counter() - began, time.process_time() - cpu_before
        with target.open() as file:
            assert sum(json.loads(line)["answer"] == ANSWER for line in file) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{engine}, {count:,} rows: {wall:.1f} s ({count / wall:,.0f} rows a second), "
        f"CPU {cpu:.1f} s ({count / cpu:,.0f} rows a second), peak memory {peak:.0f} MB"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
