"""Deadlines, cancelling, redirects, threads and event loops."""

import asyncio
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from react import Agent, Endpoint
from react.errors import ModelError
from react.events import Delta
from react.models.http import POOL_SIZE, _pools
from tests.support.server import FIVE, SILENCE, Raw, Say, broken, error, keep_alive

# Each of these goes on for a minute or more.
ENDLESS = {
    "silence": SILENCE,
    "keep-alives": keep_alive(),
    "a stall in the reply": broken(FIVE, ending="stall"),
    "a slow reply": Say(FIVE + " x" * 5000, delay=0.03, stream=True),
    "a slow error": Raw(status=500, parts=[b" "] * 3000, delay=0.02),
    "a long Retry-After": error(429, retry_after=100),
}


@pytest.mark.timeout(20)
@pytest.mark.parametrize("name", ENDLESS)
def test_the_deadline_holds(name, serve, ask_every_way):
    assert ask_every_way(serve(then=ENDLESS[name]), max_seconds=0.12).stop == "timeout"


@pytest.mark.timeout(20)
@pytest.mark.parametrize("name", ["silence", "keep-alives", "a stall in the reply"])
def test_the_timeout_holds_without_a_deadline(name, serve, ask_every_way):
    with pytest.raises(ModelError, match=r"sent nothing for 0\.1 s"):
        ask_every_way(Endpoint("m", serve(then=ENDLESS[name]).url, timeout=0.1, max_retries=0))


@pytest.mark.parametrize("name", ["silence", "keep-alives"])
def test_cancelling_closes_the_request(name, serve):
    server = serve(then=ENDLESS[name])

    async def main():
        task = asyncio.create_task(Agent(Endpoint("m", server.url)).arun("Hi"))
        while not server.requests:
            await asyncio.sleep(0.005)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        return await asyncio.to_thread(server.abandoned.wait, 5)

    assert asyncio.run(main())


@pytest.mark.timeout(20)
def test_leaving_a_stream_closes_the_request(serve):
    server = serve(ENDLESS["a slow reply"])
    events = Agent(Endpoint("m", server.url)).stream("Hi")
    next(event for event in events if isinstance(event, Delta))
    events.close()
    assert server.abandoned.wait(5)


def test_one_connection_serves_a_whole_run(serve, ask_every_way):
    server = serve("", "", FIVE)
    ask_every_way(server)
    assert (len(server.requests), server.connections) == (3, 1)


def test_many_slow_requests_are_all_under_way_at_once(serve):
    server = serve(then=SILENCE)

    async def main():
        agent = Agent(Endpoint("m", server.url))
        tasks = [asyncio.create_task(agent.arun("Hi")) for _ in range(3 * POOL_SIZE)]
        while len(server.requests) < len(tasks):
            await asyncio.sleep(0.005)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        return [pool.requests for pool in _pools[asyncio.get_running_loop()]]

    assert asyncio.run(main()) == [0, 0, 0]


def test_credentials_follow_a_redirect_only_within_the_origin(serve, ask):
    other = serve(FIVE)
    moved = {"/old/chat/completions": Raw(status=308, headers={"location": "/v1/chat/completions"})}
    server = serve(Raw(status=307, headers={"location": f"{other.url}/chat/completions"}), pages=moved)
    ask(Endpoint("m", f"{server.root}/old", "secret-1", extra_headers={"api-key": "secret-2"}))
    assert server.received[-1].headers["authorization"] == "Bearer secret-1"
    assert other.requests and "secret" not in str(other.received)


def test_a_cookie_does_not_pass_from_one_endpoint_to_another(serve, ask):
    server = serve(Raw(Say(FIVE).render({"messages": []}).body, headers={"set-cookie": "user=a"}), FIVE)
    ask(server), ask(server)
    assert "cookie" not in server.received[-1].headers


def test_an_endpoint_can_be_sent_to_another_process(serve, ask):
    server = serve(FIVE, FIVE, rules=[lambda body: "temperature" in body and error(400, "No temperature.")])
    ask(model := Endpoint("m", server.url))
    assert ask(pickle.loads(pickle.dumps(model))).answer == "It is 5."
    assert len(server.requests) == 3


def echo(body):
    return f"Final Answer: {body['messages'][-1]['content'][-6:]}"


def test_threads_and_loops_share_an_endpoint(serve):
    server = serve(then=echo, rules=[lambda body: "temperature" in body and error(400, "No temperature.")])
    agent = Agent(Endpoint("m", server.url))
    questions = [f"q{number:05}" for number in range(200)]

    async def together(some):
        return await asyncio.gather(*map(agent.arun, some))

    with ThreadPoolExecutor(8) as pool:
        loops = [pool.submit(asyncio.run, together(part)) for part in (questions[:90], questions[90:180])]
        blocking = list(pool.map(agent.run, questions[180:]))
    assert [result.answer for result in loops[0].result() + loops[1].result() + blocking] == questions
    assert sum(request.path == "/v1/models" for request in server.received) == 1


PROGRAM = """
import asyncio, gc, sys
from react import Agent, Endpoint
agent = Agent(Endpoint("m", sys.argv[1]))
assert "openai" not in sys.modules
async def first_event():
    async for event in agent.astream("Hi"):
        if type(event).__name__ == "Delta":
            return
async def nested():
    return agent.run("Hi")
for job in (agent.arun("Hi"), first_event(), nested(), agent.arun("Hi")):
    asyncio.run(job)
    gc.collect()
print(agent.run("Hi").answer)
"""


def test_a_program_with_several_loops_ends_without_a_warning(serve):
    server, proxy = serve(then=FIVE), serve()
    command = [sys.executable, "-W", "error", "-c", PROGRAM, server.url]
    done = subprocess.run(command, capture_output=True, text=True, env={"HTTP_PROXY": proxy.root})
    assert (done.stdout, done.stderr, proxy.received) == ("It is 5.\n", "", [])
