"""Clients that expect function calling, each used as its own manual shows.

`clients.py` runs this file in their environment: `client_agents.py MODEL STEPS MAX_TOKENS`. It reads one
task a line from stdin, with the client's name and the URL, and writes one answer a line.
"""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any

from peers import TIMEOUT, Functions, Setup, answer_tasks, langchain_model

REQUIREMENTS = ["langchain==1.7.1", "langchain-openai==1.8.11", "openai==3.77.0", "pydantic-ai-slim==2.85.0"]


def openai_package(question: str, functions: Functions, setup: Setup) -> str:
    from langchain_core.utils.function_calling import convert_to_openai_tool  # only to write the schemas
    from openai import OpenAI

    client = OpenAI(base_url=setup.url, api_key="none", timeout=TIMEOUT)
    tools, named = list(map(convert_to_openai_tool, functions)), {f.__name__: f for f in functions}
    messages: list[Any] = [{"role": "user", "content": question}]
    for _ in range(setup.steps):
        response = client.chat.completions.create(
            model=setup.model, messages=messages, tools=tools, temperature=0, max_tokens=setup.max_tokens
        )
        messages.append(message := response.choices[0].message)
        if not message.tool_calls:
            return message.content or ""
        for call in message.tool_calls:
            result = named[call.function.name](**json.loads(call.function.arguments))
            content = result if isinstance(result, str) else json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    return ""


def pydantic_ai(question: str, functions: Functions, setup: Setup) -> str:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(setup.model, provider=OpenAIProvider(base_url=setup.url, api_key="none"))
    settings = {"temperature": 0, "max_tokens": setup.max_tokens, "timeout": TIMEOUT}
    agent = Agent(model, tools=functions, model_settings=settings)
    return agent.run_sync(question, usage_limits=UsageLimits(request_limit=setup.steps)).output


def langchain(question: str, functions: Functions, setup: Setup) -> str:
    from langchain.agents import create_agent
    from langchain_core.tools import tool

    tools = [tool(function, parse_docstring=True) for function in functions]
    agent = create_agent(langchain_model(setup), tools)
    result = agent.invoke({"messages": [("user", question)]}, {"recursion_limit": 2 * setup.steps})
    return result["messages"][-1].text


CLIENTS = {"openai": openai_package, "pydantic-ai": pydantic_ai, "langchain": langchain}


def forgiving(function: Callable[..., Any]) -> Callable[..., Any]:
    """A tool's error goes to the model, where each of these clients would end the run."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            return f"Error: {error}"

    return call


def main(model: str, steps: str, max_tokens: str) -> None:
    def solve(task: dict[str, Any], functions: Functions) -> str:
        setup = Setup(task["url"], model, int(steps), int(max_tokens))
        return CLIENTS[task["client"]](task["question"], list(map(forgiving, functions)), setup)

    answer_tasks(solve)


if __name__ == "__main__":
    main(*sys.argv[1:])
