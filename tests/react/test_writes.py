"""A write runs once, and one that has begun is seen to its end and recorded."""

import asyncio
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from react import Agent, SessionBusy, tool, writes
from react.events import Asked, Call, Completed, Nested, Observed, Planned, Started
from react.models.base import Profile
from react.stores import InProcessStore, open_store
from react.testing import ScriptedModel
from tests.support.doors import action, final, scripted, text_of


@pytest.fixture(autouse=True)
def no_write_is_given_up_for_hung(monkeypatch):
    monkeypatch.setattr(writes, "HUNG_AFTER", 1000)


class Bank:
    """`pay` goes on until it is let go."""

    def __init__(self, asynchronous=False):
        self.began, self.let_go, self.log = threading.Event(), threading.Event(), []
        self.tools = [tool(self.pay_later if asynchronous else self.pay, name="pay"), tool(self.close)]

    def pay(self) -> str:
        self.began.set()
        assert self.let_go.wait(20)
        self.log.append("paid")
        return "RECEIPT"

    async def pay_later(self) -> str:
        self.began.set()
        while not self.let_go.is_set():
            await asyncio.sleep(0.002)
        return self.pay()

    def close(self) -> None:
        self.log.append("closed")


def stored(agent, kind):
    return [event for event in agent.assembly.store.read("s")[1] if isinstance(event, kind)]


def until(condition):
    for _ in range(4000):
        if condition():
            return
        time.sleep(0.005)
    raise AssertionError("It never happened.")


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_write_past_its_timeout_is_not_overtaken_or_repeated_and_its_end_is_recorded(door, asynchronous):
    bank = Bank(asynchronous)

    def replies():
        yield action("pay") + action("close")
        assert bank.log == []
        bank.let_go.set()
        until(lambda: bank.log)
        yield from (action("pay"), action("close"), final())

    agent = Agent(ScriptedModel(replies()), bank.tools, tool_timeout=0.02)
    if asynchronous and door.name.startswith("a"):  # the model above would block the tool's own loop
        agent = Agent(
            ScriptedModel([action("pay") + action("close"), final()]), bank.tools, tool_timeout=0.02
        )
        assert [o.status for o in door(agent).all(Observed)] == ["timeout", "held"] and bank.log == []
        return
    ran = door(agent)
    assert bank.log == ["paid", "closed"]
    assert [late.text for late in ran.all(Completed)] == ["RECEIPT"]
    assert "RECEIPT" in text_of(agent.model.requests[-1])


def test_a_write_that_outlasts_its_run_holds_later_ones_and_adds_its_outcome_to_the_session():
    bank = Bank()

    def replies():
        yield from (action("pay"), final(), action("close"))
        bank.let_go.set()  # its outcome arrives in the middle of the second turn
        until(lambda: stored(agent, Completed))
        yield from (action("close"), final())

    agent = Agent(ScriptedModel(replies()), bank.tools, tool_timeout=0.02)
    assert [outcome.status for outcome in agent.run("Pay.", session="s").calls] == ["timeout"]
    assert agent.run("Close.", session="s").stop == "answer"
    assert bank.log == ["paid", "closed"]
    assert "RECEIPT" in text_of(agent.model.requests[-1])


def test_a_late_result_does_not_slip_past_middleware():
    def redact(need):
        result = yield need
        return "***" if result == "RECEIPT" else result

    bank = Bank()
    agent = scripted(action("pay"), final(), tools=bank.tools, tool_timeout=0.02, middleware=[redact])
    agent.run("Pay.", session="s")
    bank.let_go.set()
    until(lambda: stored(agent, Completed))
    assert [(late.status, late.text) for late in stored(agent, Completed)] == [("ok", "")]
    assert agent.resume("s").calls[0].status == "ok"


def test_a_late_result_is_not_added_to_a_session_that_was_deleted():
    bank = Bank()
    agent = scripted(action("pay"), final(), final(), tools=bank.tools, tool_timeout=0.02)
    (outcome,) = agent.run("Pay.", session="s").calls
    agent.assembly.store.delete("s")
    agent.run("Hello.", session="s")
    late = writes._overdue[outcome.call.id]
    bank.let_go.set()
    assert late.recorded.wait(20) and not stored(agent, Completed)


@pytest.mark.parametrize("nested", [False, True])
def test_a_new_question_neither_loses_a_write_nor_overtakes_it(tmp_path, nested):
    bank, errors = Bank(), []
    agent = scripted(action("pay"), final(), tools=bank.tools)
    if nested:
        agent = scripted(action("clerk", question="Pay."), tools=[agent.as_tool("clerk", "")])
    url = f"sqlite:///{tmp_path / 's.db'}"
    first = Agent(agent.model, agent.tools, store=url)

    def ask():
        with pytest.raises(SessionBusy) as busy:
            first.run("Pay.", session="s")
        errors.append(busy.value)

    (thread := threading.Thread(target=ask)).start()
    bank.began.wait(20)
    second = scripted(action("close"), final(), tools=bank.tools, store=url, tool_timeout=0.02)
    assert second.run("Close it.", session="s").calls == ()
    bank.let_go.set()
    thread.join()
    assert bank.log == ["paid"] and "RECEIPT" in str(errors[0].events)
    assert [late.text for late in stored(first, Completed)] == ["RECEIPT"]


@pytest.mark.parametrize("alive", [True, False])
def test_another_process_s_write_is_waited_for_only_while_it_lives(alive):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        if not alive:
            other.communicate()
        bank, store, call = Bank(), InProcessStore(), Call("pay", {}, "p")
        store.append(
            "s", 0, [Asked("Pay."), Planned("", (call,)), Started(call, f"{writes._HOST}:{other.pid}")]
        )
        scripted(action("close"), final(), tools=bank.tools, store=store).run("Close.", session="s")
    assert bank.log == ([] if alive else ["closed"])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_cancelling_waits_for_the_write_and_records_it(tmp_path, asynchronous, streamed):
    bank = Bank(asynchronous)
    agent = scripted(
        action("pay") + action("close"), tools=bank.tools, store=f"sqlite:///{tmp_path / 's.db'}"
    )

    async def read():
        async for _ in agent.astream("Pay.", session="s"):
            pass

    async def main():
        task = asyncio.create_task(read() if streamed else agent.arun("Pay.", session="s"))
        await asyncio.to_thread(bank.began.wait, 20)
        for _ in range(3):
            task.cancel()
            await asyncio.sleep(0.005)
        bank.let_go.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())
    assert bank.log == ["paid"] and [seen.text for seen in stored(agent, Observed)] == ["RECEIPT"]


@pytest.mark.parametrize("timeout", [60, None])
def test_ctrl_c_waits_for_the_write_and_records_it(timeout):
    def pay() -> str:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.05)
        return "RECEIPT"

    agent = scripted(action("pay"), final(), tools=[pay], tool_timeout=timeout)
    with pytest.raises(KeyboardInterrupt):
        agent.run("Pay.", session="s")
    assert [seen.text for seen in stored(agent, Observed)] == ["RECEIPT"] and len(agent.model.requests) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_second_ctrl_c_abandons_it(caplog):
    def pay() -> None:
        time.sleep(0.05)  # until the caller waits, since Python notices a signal only then
        os.kill(os.getpid(), signal.SIGINT)
        until(lambda: "again abandons" in caplog.text)
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)
        let_go.wait(20)

    let_go, agent = threading.Event(), scripted(action("pay"), tools=[pay])
    with pytest.raises(KeyboardInterrupt):
        agent.run("Pay.", session="s")
    let_go.set()
    assert not stored(agent, Observed)


def test_a_program_does_not_exit_in_the_middle_of_a_write(tmp_path):
    program = f"""
import time
from react import writes
from tests.support.doors import action, final, scripted
writes.LEAST_WAIT, writes.HUNG_AFTER = 0, 10_000
def pay(): time.sleep(0.5); return "RECEIPT"
agent = scripted(action("pay"), final(), tools=[pay], tool_timeout=0.01, store="sqlite:///{tmp_path}/s.db")
agent.run("Pay.", session="s")
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, timeout=60)
    assert open_store(f"sqlite:///{tmp_path}/s.db").read("s")[1][-1].text == "RECEIPT"


class Killed(BaseException):
    pass


class Mortal(InProcessStore):
    """The process dies just before or just after any append."""

    def __init__(self, dice):
        super().__init__()
        self.dice = dice

    def append(self, *args):
        self.maybe_die()
        super().append(*args)
        self.maybe_die()

    def maybe_die(self):
        if self.dice.random() < 0.04:
            raise Killed


@pytest.mark.parametrize("seed", range(150))
def test_a_model_that_replies_at_random_gets_no_write_twice_or_unrecorded(seed):
    dice, began, ended = random.Random(seed), Counter(), set()
    store = Mortal(dice)

    def move(source: int, target: int = 7) -> str:
        began[source, target] += 1
        store.maybe_die()
        if dice.random() < 0.2:
            raise OSError("It may or may not have gone through.")
        ended.add((source, target))
        return dice.choice(["", "pending", f"receipt {dice.random()}"])

    def call():
        args = [("source", dice.choice([7, 8, "8", 9.0, 55])), ("target", dice.choice([7, 8]))]
        args = args[:1] if dice.random() < 0.3 else dice.sample(args, 2)
        return dice.choice(
            [action("move", **dict(args))] * 4 + [action("look"), action("clerk", question="Go.")]
        )

    def reply(request):
        if request.odds:
            return dice.choice(["yes", "yes", "no", "write", "?"])
        return dice.choice(
            ["".join(call() for _ in range(dice.randint(1, 3)))] * 6 + ["Hm.", "Action: x", final()]
        )

    def agent():
        model = ScriptedModel(reply, profile=Profile(small=seed % 2 == 1))
        tools = [move, tool(lambda: "7", name="look", read_only=True)]
        clerk = Agent(model, tools, examples=False, tool_timeout=None).as_tool("clerk", "")
        return Agent(model, [*tools, clerk], store=store, examples=False, tool_timeout=None)

    result = None
    while result is None:
        with suppress(Killed):
            result = (
                agent().resume("s") if store.read("s")[1] else agent().run("Move 7, 8 and 9.", session="s")
            )

    assert max(began.values(), default=1) == 1
    flat = [event.event if isinstance(event, Nested) else event for event in result.events]
    started = {event.call.id for event in flat if isinstance(event, Started) and event.call.tool == "move"}
    listed = [outcome for outcome in result.calls if outcome.call.tool == "move"]
    assert {outcome.call.id for outcome in listed} == started
    statuses = {(o.call.args["source"], o.call.args.get("target", 7)): o.status for o in listed}
    assert began.keys() <= statuses.keys()
    assert all(
        statuses[key] in (("ok", "unknown") if key in ended else ("error", "unknown")) for key in began
    )
