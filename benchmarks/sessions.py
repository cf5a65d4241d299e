"""Measure a turn in a session of 10 turns and in one of 10,000.

    python benchmarks/sessions.py [STORE_URL ...]

The model is scripted, so the time is the engine's and the store's. Each turn makes one tool call.
"""

import argparse
import statistics
import tempfile
import time
import uuid
from collections.abc import Sequence

from react import Agent
from react.events import Event
from react.models.base import Request
from react.stores import Store, open_store
from react.stores.jsonl import JsonlStore
from react.testing import ScriptedModel
from react.tools import calculator, loan_payment, word_count

LENGTHS = (10, 100, 10_000)
SAMPLES = 60
BATCH = 1000


def reply(request: Request) -> str:
    if request.messages[0]["role"] != "system":
        return "The user asked for many sums, and each came to 42. " * 10
    if request.messages[-1]["content"].startswith("Observation"):
        return "Thought: I have the sum.\nFinal Answer: It is 42."
    return 'Thought: I should add them.\nAction: calculator\nAction Input: {"expression": "40 + 2"}'


def turn(agent: Agent, session: str) -> Sequence[Event]:
    agent.model.requests.clear()
    return agent.run("What is 40 + 2?", session=session).events


def agent_on(store: Store | None) -> Agent:
    return Agent(ScriptedModel(reply), [calculator, loan_payment, word_count], store=store)


def measure(store: Store, turns: list[Sequence[Event]]) -> list[str]:
    """Lengths take turns, so that other load on the machine falls on all of them alike."""
    agent, prefix = agent_on(store), f"benchmark-{uuid.uuid4()}"

    def fill(length: int) -> None:
        store.delete(f"{prefix}-{length}")
        events = [event for past in turns[:length] for event in past]
        for position in range(0, len(events), BATCH):
            store.append(f"{prefix}-{length}", position, events[position : position + BATCH])

    samples: dict[int, list[tuple[float, float]]] = {length: [] for length in LENGTHS}
    try:
        for number in range(SAMPLES):
            for length in LENGTHS:
                if number == 0 or length < SAMPLES:  # a short session must stay short
                    fill(length)
                wall, cpu = time.perf_counter(), time.process_time()
                turn(agent, f"{prefix}-{length}")
                samples[length].append((time.perf_counter() - wall, time.process_time() - cpu))
        size = "-"
        if isinstance(store, JsonlStore):
            lines = store.read_lines(f"{prefix}-{LENGTHS[-1]}", None)[1]
            size = f"{sum(len(line.encode()) for line in lines) / (LENGTHS[-1] + SAMPLES) / 1000:.1f} kB"
    finally:
        for length in LENGTHS:
            store.delete(f"{prefix}-{length}")
    medians = (
        [1000 * statistics.median(times) for times in zip(*pairs, strict=True)] for pairs in samples.values()
    )
    return [*(f"{wall:.1f} ms ({cpu:.1f})" for wall, cpu in medians), size]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("urls", nargs="*", metavar="STORE_URL", help="More stores. They are left as found.")
    urls = parser.parse_args().urls
    agent = agent_on(None)
    turns = [turn(agent, "source") for _ in range(LENGTHS[-1])]
    print(f"Median time of {SAMPLES} turns, and in brackets this process's CPU time.\n")
    print("| Store |", " | ".join(f"{length:,} turns" for length in LENGTHS), "| Stored a turn |")
    print("|---" * (len(LENGTHS) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for url in (None, f"sqlite:///{folder}/sessions.db", *urls):
            name = url.partition(":")[0] if url else "in process"
            print("|", " | ".join([name, *measure(open_store(url), turns)]), "|", flush=True)


if __name__ == "__main__":
    main()
