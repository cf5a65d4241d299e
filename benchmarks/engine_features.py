"""Time the engine's other features at a small and a large size, for `engine.py`.

The model is a function in this process. Each feature is a function of the size, which prepares the work and
returns it. One line of JSON is printed for each.
"""

import itertools
import json
import logging
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from react import Agent, Tool, tool
from react.events import Summarised
from react.middleware import cache_replies, cache_tools, choose_prompt, log_calls, retry_tools
from react.models.base import Request
from react.prompting.grammar import grammar_for
from react.replay import replay
from react.testing import ScriptedModel

Work = Callable[[], Any]

FILLER = "The shipment left the warehouse on time and arrived in good order. "
QUESTION = "Follow the chain from record-0. Where does it end?"


@tool(read_only=True)
def lookup(key: str) -> str:
    """Read a record."""
    return f"{key} is in order. {FILLER * 7}"


def chained(steps: int, tools: list[Tool] | None = None, **settings: Any) -> Agent:
    """An agent that answers at every `steps`th step, and looks up a new record at the others."""
    count = itertools.count(1)

    def reply(request: Request) -> str:
        if request.messages[0]["role"] != "system":
            return "So far the records were in order."
        if (step := next(count)) % steps == 0:
            return "Thought: I have it.\nFinal Answer: The chain ends here."
        return f'Thought: I need the next record.\nAction: lookup\nAction Input: {{"key": "record-{step}"}}'

    return Agent(ScriptedModel(reply), [lookup, *(tools or [])], max_steps=steps, **settings)


def answered(agent: Agent, summarised: bool = False, turns: int = 1, session: str | None = None) -> list[Any]:
    results = [agent.run(f"{QUESTION} ({turn})", session=session) for turn in range(turns)]
    events = [event for result in results for event in result.events]
    assert {result.stop for result in results} == {"answer"}
    assert summarised == any(isinstance(event, Summarised) for event in events)
    return events


def reports(count: int, fields: int = 3) -> list[Tool]:
    def schema(number: int) -> dict[str, Any]:
        kinds = ({"type": "string", "description": "Where."}, {"type": "integer"}, {"enum": ["a", number]})
        return {"type": "object", "properties": {f"field_{number}_{n}": kinds[n % 3] for n in range(fields)}}

    return [Tool(f"report_{n}", f"Fetch report {n}.", schema(n), print) for n in range(count)]


def steps(count: int, **settings: Any) -> Work:
    agent = chained(count, **settings)
    return lambda: answered(agent, summarised="run_tokens" in settings)


def session(turns: int) -> Work:
    return lambda: answered(chained(2), True, turns, "session")


def layers(count: int) -> Work:
    def passing(need: Any) -> Any:
        return (yield need)

    return steps(10, middleware=[passing] * count)


def ready_middleware(count: int) -> Work:
    log = log_calls(logging.getLogger("unread"))
    return steps(count, middleware=[log, retry_tools(), cache_tools(), cache_replies()])


def chosen_prompt(count: int) -> Work:
    return steps(10, tools=reports(count), middleware=[choose_prompt(lambda run: f"Step {run.steps}.")])


def grammar(tools: int, fields: int) -> Work:
    made = reports(tools, fields)
    return lambda: grammar_for(made)


def prompt(count: int, **settings: Any) -> Work:
    made = reports(count)
    return lambda: answered(chained(1, made, grammar=False, **settings))


def replayed(events: list[Any]) -> Work:
    def work() -> list[Any]:
        report = replay(events)
        assert report.departure is None
        return report.events

    return work


def streamed(words: int) -> Work:
    agent = Agent(ScriptedModel(["Final Answer: " + "word " * words]))
    return lambda: list(agent.stream(QUESTION))


# What is timed, the unit of its size, the small and the large size, and the work.
FEATURES: list[tuple[str, str, int, int, Callable[[int], Work]]] = [
    ("A run with none of these", "step", 20, 1000, steps),
    ("Summarising a run's steps", "step", 20, 1000, lambda n: steps(n, run_tokens=2000)),
    ("Summarising a session", "turn", 20, 300, session),
    ("Middleware that only passes on, in 10 steps", "layer", 5, 100, layers),
    ("Middleware: log, retry and both caches", "step", 20, 500, ready_middleware),
    ("Middleware: new instructions at each of 10 steps", "tool", 20, 1000, chosen_prompt),
    ("A grammar", "tool", 20, 1000, lambda n: grammar(n, 3)),
    ("A grammar for one tool", "field", 20, 1000, lambda n: grammar(1, n)),
    ("A first prompt, with a shortlist", "tool", 40, 2000, prompt),
    ("A first prompt, with every tool described", "tool", 40, 2000, lambda n: prompt(n, max_tools=None)),
    ("Replay of a run", "step", 20, 1000, lambda n: replayed(answered(chained(n)))),
    ("Replay of a session", "turn", 20, 300, lambda n: replayed(session(n)())),
    ("Streaming an answer", "word", 200, 20_000, streamed),
]


def seconds(work: Work) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


if __name__ == "__main__":
    rounds = int(sys.argv[1])
    for name, unit, small, large, prepare in FEATURES:
        prepare(small)()  # imports and compiles
        each = [statistics.median(seconds(prepare(n)) for _ in range(rounds)) / n for n in (small, large)]
        print(json.dumps([name, unit, small, large, *each]), flush=True)
