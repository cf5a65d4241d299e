import random

import pytest

from react import Agent, SessionBusy
from react.events import Asked, Message, Noted, Replied
from react.stores import open_store
from react.stores.jsonl import BLOCK
from react.testing import ScriptedModel
from react.tools import calculator, loan_payment


def wandering_events(count):
    """Lists that grow, shrink and change, as prompts do."""
    dice, prompt = random.Random(1), []
    for number in range(count):
        del prompt[dice.choice([0, 1, len(prompt) // 2, *[len(prompt)] * 9]) :]
        prompt.append(Message(role="user", content=f"message {number}"))
        tools = [{"name": "a"}, {"x": 1, "y": 2}, {"y": 2, "x": 1}, {"x": True, "y": 2}]
        yield dice.choice(
            [
                Asked("?", (tools[0], dice.choice(tools))),
                Replied("!", sent=tuple(prompt)),
                Replied("!", kept=1, sent=tuple(prompt[-1:])),
                Noted("note", '"sent"'),
            ]
        )


def exactly(events):
    return [(event, repr(getattr(event, "tools", None))) for event in events]


def test_every_tail_reads_back_as_it_was_written(durable):
    store, events, dice = open_store(durable), list(wandering_events(2 * BLOCK + 20)), random.Random(2)
    position = 0
    while batch := events[position : position + dice.choice([1, 1, 5, 30])]:
        store.append("s", position, batch)
        position += len(batch)
    for last in (None, 1, 19, 20, 21, BLOCK, BLOCK + 19, BLOCK + 20, BLOCK + 21, position - 1, position):
        start, found = store.read("s", last)
        assert (start, exactly(found)) == (position - (last or position), exactly(events[start:]))


def test_a_writer_that_is_behind_shares_nothing_with_the_wrong_lines(sqlite_store):
    store = open_store(sqlite_store)
    store.append("s", 0, list(wandering_events(9)))
    with pytest.raises(SessionBusy):
        store.append("s", 5, [Asked("?")])


@pytest.mark.parametrize("memory", ["summary", "all"])
def test_a_turn_stores_little_more_than_what_is_new(sqlite_store, memory):
    model = ScriptedModel(lambda request: "Final Answer: " + "word " * 20)
    store = open_store(sqlite_store)
    agent = Agent(model, [calculator, loan_payment], store=store, memory=memory)
    events = [event for number in range(40) for event in agent.run(f"Say {number}.", session="s").events]
    assert store.read("s")[1] == events
    assert sum(map(len, store.read_lines("s", None)[1])) / 40 < 2000
