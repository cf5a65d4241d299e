"""Each engine's text agent with its default prompt, as `engine.py` runs it in that engine's environment.

It reads one order a line from stdin and writes one measurement a line. Each builder returns a function of
the question, which is async in the mode "arun". Nothing is imported that a user's script would not import.
"""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

Functions = list[Callable[..., Any]]
Ask = Callable[[str], Any]

QUESTION = "Follow the chain from record-1. Where does it end?"
FILLER = "The shipment left the warehouse on time and arrived in good order. "
TIMEOUT = 600


def text_react(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    from react import Agent, Endpoint

    agent = Agent(Endpoint("scripted", url), functions, max_steps=order["steps"], **order.get("settings", {}))
    if mode == "stream":
        return lambda question: list(agent.stream(question))[-1].answer
    return agent.arun if mode == "arun" else agent.run


def bare(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    """No engine: the openai package's quickest documented call, and string splitting."""
    import openai

    client = (openai.AsyncOpenAI if mode == "arun" else openai.OpenAI)(base_url=url, api_key="none")
    system = "\n".join(f"{function.__name__}: {function.__doc__}" for function in functions)

    def post(messages: list[Any], **options: Any) -> Any:
        body = {"model": "scripted", "messages": messages, "temperature": 0, "stream": bool(options)}
        return client.post("/chat/completions", body=body, cast_to=object, **options)

    def goes_on(messages: list[Any], reply: str) -> bool:
        messages.append({"role": "assistant", "content": reply})
        if given := reply.partition("Action Input:")[2]:
            messages.append({"role": "user", "content": f"Observation: {functions[0](**json.loads(given))}"})
        return bool(given)

    def complete(messages: list[Any]) -> str:
        if mode == "run":
            return post(messages)["choices"][0]["message"]["content"]
        events = post(messages, stream=True, stream_cls=openai.Stream[object])
        return "".join(event["choices"][0]["delta"].get("content", "") for event in events)

    def ask(question: str) -> str:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        while goes_on(messages, complete(messages)):
            pass
        return messages[-1]["content"]

    async def ask_async(question: str) -> str:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        while goes_on(messages, (await post(messages))["choices"][0]["message"]["content"]):
            pass
        return messages[-1]["content"]

    return ask_async if mode == "arun" else ask


def langchain_classic(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    from langchain_classic.agents import AgentExecutor, create_react_agent
    from langchain_classic.agents.mrkl.prompt import FORMAT_INSTRUCTIONS, PREFIX, SUFFIX
    from langchain_core.prompts import PromptTemplate
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="scripted", base_url=url, api_key="none", temperature=0, timeout=TIMEOUT)
    prompt = PromptTemplate.from_template("\n\n".join([PREFIX, "{tools}", FORMAT_INSTRUCTIONS, SUFFIX]))
    tools = [tool(function) for function in functions]
    executor = AgentExecutor(
        agent=create_react_agent(model, tools, prompt),
        tools=tools,
        max_iterations=order["steps"],
        stream_runnable=mode == "stream",
    )
    return lambda question: (executor.ainvoke if mode == "arun" else executor.invoke)({"input": question})


def llamaindex(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    """It has only an async interface, so its other modes run that on one event loop."""
    import asyncio

    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.llms.openai_like import OpenAILike

    options = {"temperature": 0, "timeout": TIMEOUT, "is_chat_model": True, "context_window": 128_000}
    model = OpenAILike(model="scripted", api_base=url, api_key="none", **options)
    agent, runner = ReActAgent(tools=functions, llm=model, streaming=mode == "stream"), asyncio.Runner()

    async def ask(question: str) -> Any:
        return await agent.run(question, max_iterations=order["steps"] + 1)

    return ask if mode == "arun" else lambda question: runner.run(ask(question))


def smolagents(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    """It has no async interface and an agent serves one run, so each concurrent run gets one, on a thread."""
    from smolagents import OpenAIServerModel, ToolCallingAgent, tool

    class TextOnly(OpenAIServerModel):
        def generate(self, messages: Any, **options: Any) -> Any:
            return super().generate(messages, **options | {"tools_to_call_from": None})

        def generate_stream(self, messages: Any, **options: Any) -> Any:
            return super().generate_stream(messages, **options | {"tools_to_call_from": None})

    model, tools = (
        TextOnly("scripted", api_base=url, api_key="none", temperature=0),
        list(map(tool, functions)),
    )
    options = {"max_steps": order["steps"], "verbosity_level": -1, "stream_outputs": mode == "stream"}
    if mode != "arun":
        return ToolCallingAgent(tools, model, **options).run
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(order["runs"])
    return lambda q: asyncio.wrap_future(
        pool.submit(lambda: ToolCallingAgent(tools, model, **options).run(q))
    )


def dspy(url: str, functions: Functions, mode: str, order: dict[str, Any]) -> Ask:
    import dspy

    options = {"model_type": "chat", "api_key": "none", "temperature": 0, "cache": False}
    agent = dspy.ReAct("question -> answer", tools=functions, max_iters=order["steps"])
    agent.set_lm(dspy.LM("openai/scripted", api_base=url, **options))
    return lambda question: (agent.acall if mode == "arun" else agent)(question=question)


def lookup(key: str) -> str:
    """Read a record.

    Args:
        key: Its name.
    """
    calls.append(key)
    return f"{key} points to record-{int(key.removeprefix('record-')) + 1}. {padding}"


def spare_tool(number: int) -> Callable[..., Any]:
    def spare(city: str, days: int = 1) -> str:
        raise AssertionError("The script calls only lookup.")

    spare.__name__ = f"report_{number}"
    spare.__doc__ = f"Fetch report {number}.\n\nArgs:\n    city: Where.\n    days: How far back."
    return spare


calls: list[str] = []
tickets = itertools.count()
padding = ""
built: dict[str, Ask] = {}
runners: list[Any] = []


def concurrently(ask: Ask, questions: list[str]) -> list[Any]:
    import asyncio

    async def everyone() -> list[Any]:
        return await asyncio.gather(*map(ask, questions))

    runners[:] = runners or [asyncio.Runner()]
    return runners[0].run(everyone())


def measure(engine: str, order: dict[str, Any]) -> dict[str, float]:
    global padding
    steps, mode, size = order["steps"], order["mode"], order["bytes"]
    padding = (FILLER * (size // len(FILLER) + 1))[:size]
    if (key := json.dumps(order | {"runs": 0})) not in built:
        functions = [lookup, *map(spare_tool, range(order["tools"] - 1))]
        url = f"{order['server']}/{engine}/{steps}/{order['delay']}/v1"
        built[key] = globals()[engine.replace("-", "_")](url, functions, mode, order)
    calls.clear()
    # Questions differ, as real ones do, so that no engine is measured on a cached prompt.
    questions = [f"{QUESTION} (Ticket {next(tickets) % 200}.)" for _ in range(order["runs"])]
    cpu, wall = time.process_time(), time.perf_counter()
    answers = concurrently(built[key], questions) if mode == "arun" else list(map(built[key], questions))
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    assert len(calls) == len(questions) * (steps - 1), f"{engine} made {len(calls)} calls"
    assert all(f"ends at record-{steps}." in str(answer) for answer in answers), answers[0]
    return {"cpu": cpu, "wall": wall}


if __name__ == "__main__":
    measurements, sys.stdout = sys.stdout, open(os.devnull, "w")  # noqa: PTH123, SIM115 (peers print)
    for line in sys.stdin:
        print(json.dumps(measure(sys.argv[1], json.loads(line))), file=measurements, flush=True)
