"""Scripted runs of each kind, for the tests of replay and the viewer."""

import datetime
import json

from react import Agent, tool
from react.models.base import Reply
from react.testing import ScriptedModel

DAY = datetime.date(2025, 3, 14)


def act(name, **args):
    return f"Thought: I need {name}.\nAction: {name}\nAction Input: {json.dumps(args, ensure_ascii=False)}"


def final(answer):
    return f"Thought: I have it.\nFinal Answer: {answer}"


@tool(read_only=True)
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def echo(text: str) -> str:
    """Say it back."""
    return text


@tool
def divide(a: int, b: int) -> float:
    """Divide a by b."""
    return a / b


def agent(*replies, tools=(add, echo, divide), **settings):
    return Agent(ScriptedModel(replies), tools, **{"today": DAY, "check_sources": False} | settings)


def run(*replies, question="What is 2 + 3?", **settings):
    return list(agent(*replies, **settings).run(question).events)


def clean(**settings):
    return run(act("add", a=2, b=3), act("add", a=5, b=4), final("9"), **settings)


def troubled(**settings):
    """Rejected, repaired, failed, repeated, and answered in two parts."""
    return run(
        act("plus", a=2, b=3),
        "Thought: Again.\nAction: add\nAction Input: {'a': 2, 'b': 3}\nObservation: 6",
        act("divide", a=1, b=0),
        act("add", a=2, b=3),
        Reply("Final Answer: The sum of the two numbers is", truncated=True),
        "The sum of the two numbers is 5.",
        **settings,
    )


def conversation(turns=4, **settings):
    """Every turn's events. Memory is small, so the later turns begin with a summary."""
    replies = [reply for n in range(turns) for reply in (act("add", a=n, b=1), final(f"It is {n + 1}."))]
    summaries = ScriptedModel(
        lambda request: "The user asked what 0 + 1 is, and each answer.", name="summariser"
    )
    talker = agent(*replies, summary_model=summaries, **{"memory_tokens": 150} | settings)
    return [list(talker.run(f"What is {n} + 1?", session="s").events) for n in range(turns)]


def delegating():
    helper = agent(act("add", a=2, b=3), final("5")).as_tool("helper", "Does sums.")
    return run(act("helper", question="2 + 3?"), final("It is 5."), tools=[helper])


def long(steps):
    return run(*(act("add", a=n, b=1) for n in range(steps - 1)), final("done"), max_steps=steps)
