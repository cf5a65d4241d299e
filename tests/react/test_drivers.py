import asyncio
import contextvars
import gc
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

import pytest

from react import Agent, Endpoint, SessionBusy, tool
from react.events import Delta, Observed, Started
from tests.support.doors import action, final, last_said, scripted, text_of
from tests.support.server import SILENCE, Say, Server


def echo(text: str) -> str:
    return text


async def echo_later(text: str) -> str:
    await asyncio.sleep(0)
    return text


def parrot(request):
    """Passes the question through a tool, and answers with the result."""
    said = last_said(request)
    return final(said.split()[-1]) if said.startswith("Observation") else action("echo", text=said)


both_kinds = pytest.mark.parametrize(
    "function", [tool(echo), tool(echo_later, name="echo")], ids=["sync", "async"]
)


@both_kinds
def test_run_works_inside_a_running_event_loop(function):
    async def main():
        return scripted(parrot, tools=[function]).run("hello").answer

    assert asyncio.run(main()) == "hello"


@both_kinds
def test_one_agent_serves_many_threads(door, function):
    agent, questions = scripted(parrot, tools=[function]), [f"q{n}" for n in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda q: door(agent, q, session=q).answer, questions)) == questions


def test_blocking_tools_do_not_hold_up_other_runs_on_the_loop():
    everyone = threading.Barrier(100, timeout=30)

    def echo(text: str) -> str:
        everyone.wait()
        return text

    async def main():
        agent = scripted(parrot, tools=[echo])
        return await asyncio.gather(*(agent.arun(f"q{n}") for n in range(100)))

    assert [result.answer for result in asyncio.run(main())] == [f"q{n}" for n in range(100)]


def test_a_tool_may_run_another_agent(door):
    async def echo(text: str) -> str:
        return scripted(parrot, tools=[tool(echo_later, name="echo")], tool_timeout=5).run(text).answer

    assert door(scripted(parrot, tools=[echo], tool_timeout=5), "hello").answer == "hello"


@pytest.mark.parametrize("asynchronous", [False, True])
def test_context_variables_reach_a_tool(door, asynchronous):
    user = contextvars.ContextVar("user")

    async def later():
        return user.get()

    user.set("ada")
    whoami = tool(later if asynchronous else lambda: user.get(), name="whoami")
    assert door(scripted(action("whoami"), final(), tools=[whoami])).all(Observed)[0].text == "ada"


def test_without_a_timeout_run_calls_a_tool_on_the_caller_s_thread():
    where = tool(lambda: threading.get_ident(), name="where")
    agent = scripted(action("where"), final(), tools=[where], tool_timeout=None)
    agent.run("Where?")
    assert last_said(agent.model.requests[-1]) == f"Observation: {threading.get_ident()}"


def test_of_two_runs_on_one_session_the_loser_is_told():
    agent = scripted(parrot, tools=[echo])
    first = agent.stream("one", session="s")
    next(first)
    assert agent.run("two", session="s").answer == "two"
    with pytest.raises(SessionBusy):
        list(first)


@pytest.mark.parametrize("calls", [1, 3])
def test_cancelling_cancels_the_tools_and_leaves_no_task(calls):
    async def main():
        began, cancelled = asyncio.Semaphore(0), []

        @tool(read_only=True)
        async def wait(n: int) -> None:
            began.release()
            try:
                await asyncio.sleep(60)
            finally:
                cancelled.append(n)

        agent = scripted("".join(action("wait", n=n) for n in range(calls)), final(), tools=[wait])
        task = asyncio.create_task(agent.arun("Wait."))
        for _ in range(calls):
            await began.acquire()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await asyncio.sleep(0.01)
        assert sorted(cancelled) == list(range(calls)) and len(agent.model.requests) == 1
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())


def test_cancelling_closes_the_request():
    async def main(server):
        task = asyncio.create_task(Agent(Endpoint("m", server.url)).arun("Hi."))
        while not server.requests:
            await asyncio.sleep(0.01)
        task.cancel()
        assert await asyncio.to_thread(server.abandoned.wait, 10)

    with Server(SILENCE) as server:
        asyncio.run(main(server))


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_stream_that_is_dropped_closes_the_request(asynchronous):
    async def main():
        async for event in agent.astream("Hi."):
            if isinstance(event, Delta):
                break
        assert await asyncio.to_thread(server.abandoned.wait, 10)

    with Server(Say(final("word " * 500), delay=0.01)) as server:
        agent = Agent(Endpoint("m", server.url))
        if asynchronous:
            asyncio.run(main())
        else:
            next(event for event in agent.stream("Hi.") if isinstance(event, Delta))
            assert server.abandoned.wait(10)


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_run_dropped_after_any_event_resumes_and_runs_no_call_twice(asynchronous, nested):
    async def take(count):
        async with aclosing(agent.astream("Go.", session="s")) as events:
            return [await anext(events) for _ in range(count)]

    def send(n: int) -> str:
        sent.append(n)
        return "Sent."

    def build():
        def once(reply):
            return lambda request: final() if "Observation: " in last_said(request) else reply

        inner = scripted(once(action("send", n=1) + action("send", n=2)), tools=[send])
        return (
            scripted(once(action("clerk", question="Go.")), tools=[inner.as_tool("clerk", "")])
            if nested
            else inner
        )

    sent = []
    for count in range(1, len(list(build().stream("Go."))) + 1):
        sent, agent = [], build()
        if asynchronous:
            seen = asyncio.run(take(count))
        else:
            seen = [event for _, event in zip(range(count), agent.stream("Go.", session="s"), strict=False)]
        assert agent.resume("s").answer == "Done."
        last = getattr(seen[-1], "event", seen[-1])
        in_doubt = last.call.args.get("n", 3) if isinstance(last, Started) else 3
        assert sent == [n for n in (1, 2) if n < in_doubt]  # those after it in its reply wait


def test_ctrl_c_in_a_tool_stops_the_run_and_the_next_turn_hears_of_it():
    def send() -> None:
        raise KeyboardInterrupt

    agent = scripted(action("send"), final(), tools=[send])
    with pytest.raises(KeyboardInterrupt):
        agent.run("Send.", session="s")
    agent.run("Was it sent?", session="s")
    assert "outcome is unknown" in text_of(agent.model.requests[-1])


def test_tools_that_hang_never_hold_up_exit():
    program = """
import asyncio, time
from react import tool
from tests.support.doors import Door, action, final, scripted

async def later(n: int): await asyncio.sleep(600)
def now(n: int): time.sleep(600)
tools = [tool(later, read_only=True), tool(now, read_only=True)]
for name in Door.NAMES:
    agent = scripted(action("now", n=1) + action("later", n=1), final(), tools=tools, tool_timeout=0.02)
    print(Door(name)(agent).stop)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.stdout.split(), done.stderr) == (["answer"] * 4, "")


@both_kinds
def test_runs_leave_no_threads_and_no_memory_behind(door, function):
    agent = scripted(parrot, tools=[function])

    def after(runs):
        for n in range(runs):
            door(agent, f"q{n}")
        agent.model.requests.clear()
        gc.collect()
        return len(gc.get_objects()), threading.active_count()

    (objects, threads), (later_objects, later_threads) = after(3), after(40)
    assert later_objects - objects < 40 and later_threads <= threads


def test_an_idle_thread_does_not_keep_what_its_last_tool_returned(door):
    class Big: ...

    alive = weakref.WeakSet()

    def make() -> object:
        alive.add(made := Big())
        return made

    door(scripted(action("make"), final(), tools=[make]))
    threading.Event().wait(0.05)
    gc.collect()
    assert not alive
