import asyncio
import datetime
import itertools
import sqlite3
import sys
import threading

import pytest
from pydantic import BaseModel, field_validator

from react import Context, ToolError, tool
from react.events import Observed, Planned
from tests.support.doors import action, final, scripted, text_of


class Point(BaseModel):
    x: int


def observe(door, function, read_only=False, **options):
    ran = door(
        scripted(action("f"), final(), tools=[tool(function, name="f", read_only=read_only)], **options)
    )
    assert ran.stop == "answer"
    return ran.all(Observed)[0]


def yielding():
    yield from (1, 2)


async def yielding_later():
    for number in (1, 2):
        yield number


async def later():
    return [1, 2]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (False, "false"),
        ({"区": "华东"}, '{"区": "华东"}'),
        (Point(x=1), '{"x": 1}'),
        (datetime.date(2026, 3, 1), "2026-03-01"),
        (b"\xff", r"b'\xff'"),
        ("a\ud800b", "a\ufffdb"),
        (["a\ud800b"], '["a\ufffdb"]'),
    ],
    ids=ascii,
)
def test_any_result_becomes_text(door, value, text):
    assert observe(door, lambda: value).text == text


@pytest.mark.parametrize("function", [yielding, yielding_later, later, lambda: later(), lambda: iter([1, 2])])
def test_any_kind_of_function_is_run_to_its_result(door, function):
    assert observe(door, function).text == "[1, 2]"


def test_a_cursor_is_read_on_the_thread_that_made_it(door):
    assert observe(door, lambda: sqlite3.connect(":memory:").execute("select 1, 2")).text == "[[1, 2]]"


def test_an_endless_iterator_is_cut(door):
    assert '"first_items": [0, 1, 2' in observe(door, lambda: itertools.count()).text


@pytest.mark.parametrize("value", [None, "", " \n", [], {}])
def test_an_empty_result_is_said_to_be_empty(door, value):
    assert "empty" in observe(door, lambda: value).text


def test_a_long_result_is_cut_and_the_model_is_told(door):
    text = observe(door, lambda: "§" * 1_000_000, observation_chars=100).text
    assert text.count("§") == 100 and "1000000" in text


@pytest.mark.parametrize(
    "error",
    [KeyError("k"), TimeoutError("mine"), SystemExit(3), StopIteration(), asyncio.CancelledError()],
    ids=repr,
)
@pytest.mark.parametrize("asynchronous", [False, True])
def test_whatever_a_tool_raises_is_an_observation(door, error, asynchronous):
    def fail():
        raise error

    async def fail_later():
        raise error

    seen = observe(door, fail_later if asynchronous else fail)
    assert seen.status == "error" and type(error).__name__ in seen.text


def test_a_tool_that_exits_without_a_timeout_does_not_end_the_program(door):
    assert observe(door, lambda: sys.exit(1), tool_timeout=None).status == "error"


def test_a_tool_error_is_only_its_message(door):
    def fail():
        raise ToolError("No such city.")

    assert observe(door, fail).text == "Error: No such city."


def test_a_key_in_an_error_does_not_reach_the_model(door, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2hunter2")

    def fail():
        raise OSError("GET /data?appid=abc123 with hunter2hunter2 failed")

    text = observe(door, fail).text
    assert "failed" in text and "abc123" not in text and "hunter2" not in text


@pytest.mark.parametrize("read_only", [False, True])
def test_a_call_that_hangs_is_abandoned(door, read_only):
    release = threading.Event()
    seen = observe(door, lambda: release.wait(), read_only, tool_timeout=0.02)
    release.set()
    assert seen.status == "timeout"
    assert ("unknown" in seen.text) != read_only


def test_the_timeout_holds_against_an_async_tool_that_ignores_it(door):
    async def stubborn():
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await asyncio.sleep(0.2)
        return "late"

    assert observe(door, stubborn, tool_timeout=0.02).status == "timeout"


def test_a_tool_has_its_own_timeout(door):
    async def slow():
        await asyncio.sleep(0.05)
        return "in time"

    assert observe(door, tool(slow, timeout=30), tool_timeout=0.001).text == "in time"


def test_an_infinite_timeout_is_no_timeout(door):
    assert observe(door, lambda: threading.Event().wait(0.01), tool_timeout=float("inf")).text == "false"


def test_a_validator_s_complaint_comes_with_the_right_form(door):
    class Booking(BaseModel):
        room: str

        @field_validator("room")
        @classmethod
        def exists(cls, room):
            raise ValueError("no such room")

    def book(booking: Booking) -> None: ...

    (seen,) = door(scripted(action("book", room="Z"), final(), tools=[book])).all(Observed)
    assert "no such room" in seen.text and "book(room: string)" in seen.text


def test_a_tool_cannot_change_the_record(door):
    def drain(items: list) -> None:
        items.clear()

    ran = door(scripted(action("drain", items=[1, 2]), final(), tools=[drain]))
    assert ran.all(Planned)[0].calls[0].args == {"items": [1, 2]}


def test_context_reaches_the_tool_and_neither_the_model_nor_the_record(door):
    def orders(context: Context) -> int:
        return len(context["user"])

    agent = scripted(action("orders", context={"user": "x"}), action("orders"), final(), tools=[orders])
    ran = door(agent, context={"user": "user-4711"})
    assert {seen.text for seen in ran.all(Observed)} == {"9"}
    assert "4711" not in text_of(agent.model.requests[-1]) + repr(ran.events)
