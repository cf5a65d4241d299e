"""Many runs against a loopback endpoint that fails a fifth of its requests, in mixed ways.

    python -m benchmarks.soak [RUNS]

Exits with 1 unless every run is answered rightly or fails with a `ModelError`, no tool call is repeated,
and memory stays flat.
"""

import asyncio
import gc
import json
import multiprocessing
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from react import Agent, Endpoint, tool
from react.errors import ModelError
from tests.support.server import HANG_UP, Raw, Say, Server, broken, delta, error, sse

FAILURE_RATE = 0.2
ROUND = 500
AT_ONCE = 50
MAX_GROWTH = 0.05  # in live objects, from the second round to the last


def failures(reply):
    """Each way to fail where `reply` was due. The last two are not worth a retry."""
    return [
        error(429, "Slow down."),
        error(500),
        Raw("<html><title>Bad Gateway</title>", 502),
        HANG_UP,
        Raw({"error": {"code": 502, "message": "Upstream died."}}),
        Raw("<html><title>Log in</title>"),
        Raw(""),
        broken(reply),
        sse(delta(reply[:-1])),
        sse(delta(reply), {"error": {"message": "Overloaded."}}),
        error(429, "Check your plan.", type="insufficient_quota"),
        Say(reply[:-1], "content_filter"),
    ]


def serve(pipe):
    chance, sent = random.Random(0), Counter()

    def play(body):
        messages = body["messages"]
        number = next(
            found[1] for m in reversed(messages) if (found := re.search(r"order (\d+)", m["content"]))
        )
        reply = f"Thought: I will ship it.\nAction: ship\nAction Input: {json.dumps({'number': int(number)})}"
        if "Shipped" in messages[-1]["content"]:
            reply = f"Thought: Done.\nFinal Answer: {number} is on its way."
        failing = chance.random() < FAILURE_RATE
        sent["failed" if failing else "served"] += 1
        return chance.choices(failures(reply), [10] * 10 + [1] * 2)[0] if failing else Say(reply, piece=16)

    with Server(then=play, record=False) as server:
        pipe.send(server.url)
        pipe.recv()
        pipe.send(sent)


class Soak:
    def __init__(self, url, runs):
        self.shipped, self.outcomes = [0] * runs, [""] * runs

        @tool
        def ship(number: int) -> str:
            """Ship an order."""
            self.shipped[number] += 1
            return f"Shipped order {number}."

        self.agent = Agent(Endpoint("m", url), [ship])

    def round(self, numbers):
        """A quarter each through `run`, `stream`, `arun` and `astream`, in a new event loop."""
        with ThreadPoolExecutor(AT_ONCE // 2) as pool:
            blocking = pool.map(self.ask, numbers[::2])
            asyncio.run(self.ask_together(numbers[1::2]))
            list(blocking)

    def ask(self, number):
        question = f"Ship order {number}."
        try:
            self.judge(
                number, list(self.agent.stream(question))[-1] if number % 4 else self.agent.run(question)
            )
        except ModelError:
            self.outcomes[number] = "failed clearly"

    async def ask_together(self, numbers):
        async def work(queue):
            for number in queue:
                question = f"Ship order {number}."
                try:
                    if number % 4 == 1:
                        self.judge(number, await self.agent.arun(question))
                    else:
                        self.judge(number, [event async for event in self.agent.astream(question)][-1])
                except ModelError:
                    self.outcomes[number] = "failed clearly"

        queue = iter(numbers)
        await asyncio.gather(*(work(queue) for _ in range(AT_ONCE // 2)))

    def judge(self, number, result):
        right = result.answer == f"{number} is on its way." and self.shipped[number]
        self.outcomes[number] = "answered" if right else "wrong"


def resident_megabytes():
    status = Path("/proc/self/status")
    return int(re.search(r"VmRSS:\s*(\d+)", status.read_text())[1]) // 1024 if status.exists() else "?"


def main(runs=5000):
    pipe, other_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(other_end,), daemon=True).start()
    soak, objects, began = Soak(pipe.recv(), runs), [], time.monotonic()
    for start in range(0, runs, ROUND):
        soak.round(range(start, end := min(start + ROUND, runs)))
        gc.collect()
        objects.append(len(gc.get_objects()))
        print(f"{end:6} runs  {resident_megabytes()} MB  {objects[-1]:,} objects", flush=True)
    pipe.send("stop")
    outcomes, repeated = Counter(soak.outcomes), sum(times > 1 for times in soak.shipped)
    growth = objects[-1] / objects[:2][-1] - 1
    print(f"requests: {dict(pipe.recv())}\nruns: {dict(outcomes)}\nrepeated tool calls: {repeated}")
    print(f"growth in objects: {growth:+.1%}\nseconds: {time.monotonic() - began:.0f}")
    return int(bool(outcomes["wrong"] or repeated or growth > MAX_GROWTH))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
