import itertools
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from react import UsageError, tool
from react.events import Observed
from react.middleware import CallTool, cache_tools, only
from react.tools import current_time
from tests.support.doors import action, final, last_said, scripted


def counter(name="look", **options):
    numbers = itertools.count(1)
    return tool(lambda a=0, b=0: next(numbers), name=name, **{"read_only": True} | options)


def caller(tools, *middleware):
    """A function that has the agent make one call, and gives the observation."""

    def call(name="look", context=None, **args):
        def reply(request):
            return final() if "Observation" in last_said(request) else action(name, **args)

        result = scripted(reply, tools=tools, middleware=middleware).run("Go.", context=context)
        return next(event.text for event in result.events if isinstance(event, Observed))

    return call


def test_the_same_call_is_reused_in_later_runs():
    call = caller([counter()], cache_tools())
    assert [call(a=1, b=2), call(b=2, a=1), call(a=2, b=1)] == ["1", "1", "2"]


def test_a_tool_may_be_given_in_place_of_its_name():
    tools = [counter(), counter("other")]
    call = caller(tools, cache_tools(tools[0]))
    assert [call(), call(), call("other"), call("other")] == ["1", "1", "1", "2"]


def test_each_context_has_its_own_results():
    call = caller([counter()], cache_tools())
    contexts = [None, *({"user": user} for user in ("a", "b", 1, "1", True, ["a"], {"a": 1}, {"a": 2}))]
    assert [call(context=context) for context in contexts * 2] == list("123456789" * 2)


def test_nothing_is_reused_under_a_context_that_holds_an_object():
    call, context = caller([counter()], cache_tools()), {"request": SimpleNamespace(user="a")}
    assert [call(context=context), call(context=context)] == ["1", "2"]


def test_two_tools_of_one_name_are_apart():
    cache, other = cache_tools(), tool(lambda: "other", name="look", read_only=True)
    assert [caller([counter()], cache)(), caller([other], cache)()] == ["1", "other"]


def test_a_write_is_never_reused_and_makes_reads_stale():
    call = caller([counter(), counter("save", read_only=False)], cache_tools())
    assert [call(), call(), call("save"), call("save"), call(), call()] == list("111222")


def test_only_the_named_tools():
    call = caller([counter(), counter("clock")], cache_tools("look"))
    assert [call(), call("clock"), call(), call("clock")] == list("1112")


def test_ttl_and_size(monkeypatch):
    call = caller([counter()], cache_tools(ttl=100, size=2))
    assert [call(a=a) for a in (1, 2, 1, 3, 1, 2)] == list("121314")
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 101)
    assert call(a=2) == "5"
    with pytest.raises(UsageError, match="more than 0"):
        cache_tools(ttl=0)


def test_errors_and_generators_are_not_kept():
    divisors = iter([0, 1])
    fails = tool(lambda: 1 / next(divisors), name="look", read_only=True)
    lazy = tool(lambda: (n for n in (1, 2)), name="lazy", read_only=True)
    call = caller([fails, lazy], cache_tools())
    assert "ZeroDivisionError" in call()
    assert [call(), call(), call("lazy"), call("lazy")] == ["1.0", "1.0", "[1, 2]", "[1, 2]"]


def test_changing_a_result_does_not_change_the_cache():
    @only(CallTool)
    def extend(need):
        (result := (yield need)).append(2)
        return result

    call = caller([tool(lambda: [1], name="look", read_only=True)], extend, cache_tools())
    assert [call(), call(), call()] == ["[1, 2]"] * 3


def test_a_clock_is_never_cached():
    ticks = iter(["one", "two"])
    clock = replace(current_time, function=lambda timezone: next(ticks))
    replies = [action("current_time"), final()] * 2
    agent = scripted(*replies, tools=[clock], middleware=[cache_tools()])
    agent.run("Time?")
    agent.run("Time?")
    assert list(ticks) == []
