import itertools
import threading
import time

import pytest

from react import Agent, Endpoint, Prices, UsageError
from react.events import Observed, Replied, Usage
from react.models.base import Reply
from react.stores import InProcessStore
from react.text.tokens import count_messages
from tests.support.doors import action, final, is_summary, scripted
from tests.support.server import SILENCE, Server, keep_alive


def echo(n: int) -> str:
    return f"Row {n} " * 40


def greedy(dearer):
    """A model that spends all it may, and whose tokenizer counts `dearer` times what we estimate."""
    numbers = itertools.count()

    def reply(request):
        usage = Usage(round(count_messages(request.messages) * dearer), min(request.max_tokens, 300))
        return Reply(action("echo", n=next(numbers)), usage=usage)

    return reply


@pytest.mark.parametrize("dearer", [0.8, 1, 1.25])
def test_the_token_cap_is_never_overrun(door, dearer):
    for cap in range(50, 4000, 330):
        ran = door(scripted(greedy(dearer), tools=[echo], max_total_tokens=cap))
        assert (ran.stop, ran.answer) == ("budget", "")
        assert ran.usage.total_tokens <= cap
    assert ran.usage.total_tokens > cap / 2


def test_the_cost_cap_is_never_overrun(door):
    for cap in (0.0001, 0.002, 0.005, 0.02):
        ran = door(scripted(greedy(1.25), prices=Prices(2, 8), tools=[echo], max_cost=cap))
        assert ran.stop == "budget" and (ran.usage.cost or 0) <= cap
    assert ran.usage.cost == pytest.approx(Prices(2, 8).cost(ran.usage))


def test_the_last_step_does_not_overrun_a_cap(door):
    spent = Reply(action("echo", n=1), usage=Usage(500, 490))
    ran = door(scripted(spent, final(), tools=[echo], max_steps=1, max_total_tokens=1000))
    assert (ran.stop, len(ran.all(Replied))) == ("budget", 1)


def test_a_cost_cap_needs_prices_for_every_model():
    with pytest.raises(UsageError, match="prices"):
        scripted(max_cost=1)
    with pytest.raises(UsageError, match="prices"):
        scripted(prices=Prices(1, 1), max_cost=1, tools=[scripted().as_tool("helper", "Helps.")])


def test_usage_adds_up_with_summaries_and_cached_tokens(door):
    def reply(request):
        return Reply("Short." if is_summary(request) else final("long " * 200), usage=Usage(1000, 10, 400))

    agent = scripted(reply, prices=Prices(1, 2, cached=0.5), memory_tokens=100)
    door(agent, session="s")
    door(agent, session="s")
    assert door(agent, session="s").usage == Usage(2000, 20, 800, pytest.approx(2 * 820 / 1e6))


def test_usage_is_estimated_when_the_server_reports_none(door):
    usage = door(scripted(final("word " * 100))).usage
    assert usage.prompt_tokens > 0 and 80 < usage.completion_tokens < 140 and usage.cost is None


def test_the_time_cap_cuts_a_tool_short_and_starts_nothing_more(door):
    release, calls = threading.Event(), []

    def wait(n: int) -> None:
        calls.append(n)
        release.wait()

    agent = scripted(action("wait", n=1) + action("wait", n=2), final(), tools=[wait], max_seconds=0.3)
    ran = door(agent)
    release.set()
    assert (ran.stop, ran.answer, calls, len(agent.model.requests)) == ("timeout", "", [1], 1)
    assert ran.all(Observed)[0].status == "timeout"


@pytest.mark.parametrize("behaviour", [SILENCE, keep_alive()], ids=["silence", "keep-alives"])
def test_the_time_cap_holds_against_a_server_that_never_answers(door, behaviour):
    with Server(behaviour) as server:
        began = time.monotonic()
        assert door(Agent(Endpoint("m", server.url), max_seconds=0.2)).stop == "timeout"
        assert time.monotonic() - began < 30


def test_a_run_that_ran_out_of_budget_goes_on_under_a_higher_cap(door):
    store, spent = InProcessStore(), Reply(action("echo", n=1), usage=Usage(500, 490))
    assert (
        door(scripted(spent, tools=[echo], max_total_tokens=1000, store=store), session="s").stop == "budget"
    )
    ran = door.resume(scripted(final(), tools=[echo], max_total_tokens=5000, store=store), "s")
    assert ran.stop == "answer" and ran.usage.total_tokens > 990
