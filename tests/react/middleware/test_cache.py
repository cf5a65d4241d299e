import asyncio
import sqlite3
import stat
from contextlib import closing
from types import SimpleNamespace

import pytest

from react import Agent, Endpoint, Prices, UsageError
from react.events import Delta, Usage
from react.middleware import cache_replies, choose_prompt
from react.models.base import Reply
from react.testing import ScriptedModel
from tests.support.server import Server

ANSWER = "Final Answer: 华东"


def model(reply=ANSWER, **options):
    return ScriptedModel(lambda request: reply, **options)


@pytest.fixture(params=["memory", "sqlite"])
def where(request, tmp_path):
    return tmp_path / "replies.db" if request.param == "sqlite" else None


def test_a_hit_costs_nothing_and_reports_what_it_first_cost(where):
    hits, paid = [], model(Reply(ANSWER, usage=Usage(100, 10)), prices=Prices(1e6, 1e6))
    agent = Agent(paid, middleware=[cache_replies(where, on_hit=hits.append)], max_seconds=60)
    first, second = agent.run("Where?"), asyncio.run(agent.arun("Where?"))
    assert (first.answer, second.answer, len(paid.requests)) == ("华东", "华东", 1)
    assert (first.usage, second.usage) == (Usage(100, 10, cost=110), Usage())
    assert [hit.reply.usage for hit in hits] == [first.usage] and hits[0].seconds > 0


def test_a_hit_is_streamed(where):
    agent = Agent(scripted := model(), middleware=[cache_replies(where)])
    agent.run("Where?")
    assert [event.text for event in agent.stream("Where?") if isinstance(event, Delta)] == ["华东"]
    assert len(scripted.requests) == 1


def test_any_change_to_the_request_misses(where):
    cache, scripted = cache_replies(where), model()
    for settings in ({}, {"instructions": "Be brief."}, {"grammar": False}, {"max_total_tokens": 5000}):
        for question in ("Where?", "where?", "Where?"):
            Agent(scripted, middleware=[cache], **settings).run(question)
    assert len(scripted.requests) == 8


def test_any_change_to_the_endpoint_misses_but_another_key_does_not(tmp_path):
    def ask(name, url, key="key-one", **options):
        Agent(Endpoint(name, url, key, **options), middleware=[cache_replies(tmp_path / "r.db")]).run(
            "Where?"
        )

    changes = [{}, {"temperature": 1}, {"max_tokens": 99}, {"extra_body": {"seed": 1}}]
    changes += [{"extra_headers": {"X-Route": "b"}}]
    with Server(then=ANSWER) as server, Server(then=ANSWER) as other:
        for options in changes:
            ask("m", server.url, **options)
            ask("m", server.url, "key-two", **options)
        ask("n", server.url)
        ask("m", other.url)
    assert (len(server.requests), len(other.requests)) == (len(changes) + 1, 1)
    assert b"key-one" not in b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("first", [Reply(" "), Reply(ANSWER, model="fallback")])
def test_the_result_of_a_passing_fault_is_not_kept(first):
    agent = Agent(
        ScriptedModel([first, "Final Answer: 2"]), middleware=[cache_replies()], max_steps=1, last_step=False
    )
    agent.run("Where?")
    assert agent.run("Where?").answer == "2"


def test_memory_keeps_the_replies_that_were_used_last():
    agent = Agent(scripted := model(), middleware=[cache_replies(size=2)])
    for question in "abacab":
        agent.run(question)
    assert [request.messages[-1]["content"][-1] for request in scripted.requests] == list("abcb")


def test_a_damaged_entry_is_replaced(tmp_path):
    agent = Agent(scripted := model(), middleware=[cache_replies(f"sqlite:///{tmp_path}/r.db")])
    agent.run("Where?")
    with closing(sqlite3.connect(tmp_path / "r.db")) as connection, connection:
        connection.execute("UPDATE react_replies SET reply = '{}'")
    assert [agent.run("Where?").answer for _ in range(2)] == ["华东"] * 2
    assert len(scripted.requests) == 2


def test_it_refuses_to_be_blind_to_later_middleware():
    per_user = choose_prompt(lambda run: f"The user is {run.context['user']}.")
    with pytest.raises(UsageError, match="last in the middleware"):
        Agent(model(), middleware=[cache_replies(), per_user]).run("Who?", context={"user": "a"})
    agent = Agent(scripted := model(), middleware=[per_user, cache_replies()])
    for user in "aba":
        agent.run("Who?", context={"user": user})
    assert len(scripted.requests) == 2


def test_a_model_of_ones_own_needs_an_identity():
    own = SimpleNamespace(name="own", window=None, prices=None, complete=print, acomplete=print)
    with pytest.raises(UsageError, match="identity"):
        Agent(own, middleware=[cache_replies()]).run("Where?")
