"""Other engines' text-only agents, each with its own default prompt.

`tasks.py` runs this file in the peer's own environment: `peers.py ENGINE URL MODEL STEPS MAX_TOKENS`.
It reads one task a line from stdin and writes one answer a line.
"""

import asyncio
import functools
import inspect
import json
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

Functions = list[Callable[..., Any]]

REQUIREMENTS = {
    "smolagents": ["smolagents[openai]==1.26.0"],
    "llamaindex": ["llama-index-core==0.14.26", "llama-index-llms-openai-like==0.8.1"],
    "langchain-classic": ["langchain-classic==1.1.0", "langchain-openai==1.8.11"],
}
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OTEL_SDK_DISABLED": "true",
}
TIMEOUT = 3600  # a slow server must not make a client give up and ask again


class Setup(NamedTuple):
    url: str
    model: str
    steps: int
    max_tokens: int


def smolagents(question: str, functions: Functions, setup: Setup) -> str:
    """ToolCallingAgent, which parses calls out of the text when the request carries no tools."""
    from smolagents import OpenAIServerModel, ToolCallingAgent, tool

    class TextOnly(OpenAIServerModel):
        def generate(self, messages: Any, **options: Any) -> Any:
            return super().generate(messages, **options | {"tools_to_call_from": None})

    model = TextOnly(
        setup.model,
        api_base=setup.url,
        api_key="none",
        client_kwargs={"timeout": TIMEOUT},
        temperature=0,
        max_tokens=setup.max_tokens,
    )
    agent = ToolCallingAgent(list(map(tool, functions)), model, max_steps=setup.steps, verbosity_level=-1)
    return str(agent.run(question))


def llamaindex(question: str, functions: Functions, setup: Setup) -> str:
    from llama_index.core.agent.workflow import ReActAgent
    from llama_index.llms.openai_like import OpenAILike

    model = OpenAILike(
        model=setup.model,
        api_base=setup.url,
        api_key="none",
        timeout=TIMEOUT,
        temperature=0,
        max_tokens=setup.max_tokens,
        is_chat_model=True,
        context_window=128_000,
    )
    agent = ReActAgent(tools=functions, llm=model, streaming=False, early_stopping_method="generate")

    async def ask() -> str:
        # It throws away the reply that reaches the limit, so six usable steps take a limit of seven.
        return str(await agent.run(question, max_iterations=setup.steps + 1))

    return asyncio.run(ask())


def langchain(question: str, functions: Functions, setup: Setup) -> str:
    """The structured-chat agent, which is its text agent for tools with several arguments.

    The older one, from `initialize_agent`, takes any call outside a code fence for the final answer.
    """
    from langchain_classic.agents import AgentExecutor, create_structured_chat_agent
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.tools import StructuredTool, ToolException

    def forgiving(function: Callable[..., Any]) -> StructuredTool:
        """Only a ToolException is shown to the model; any other would end the run."""

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except Exception as error:
                raise ToolException(str(error)) from error

        return StructuredTool.from_function(
            call, parse_docstring=True, handle_tool_error=True, handle_validation_error=str
        )

    # It has no built-in prompt, so take the one that its documentation gives.
    manual = inspect.getdoc(create_structured_chat_agent).split("system = ")[1]
    system, human = (text.replace("\n    ", "\n") for text in manual.split("'''")[1:4:2])
    prompt = ChatPromptTemplate.from_messages([("system", system), ("human", human)])
    tools = list(map(forgiving, functions))
    agent = AgentExecutor(
        agent=create_structured_chat_agent(langchain_model(setup), tools, prompt),
        tools=tools,
        max_iterations=setup.steps + 1,  # it has no closing call for an answer, as the others have
        handle_parsing_errors=True,
        stream_runnable=False,
    )
    return str(agent.invoke({"input": question})["output"])


def langchain_model(setup: Setup) -> Any:
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(
        model=setup.model,
        base_url=setup.url,
        api_key="none",
        timeout=TIMEOUT,
        temperature=0,
        max_tokens=setup.max_tokens,
    )


def public_functions(path: str) -> Functions:
    names = runpy.run_path(path, run_name="suite_tools")
    return [value for name, value in names.items() if inspect.isfunction(value) and not name.startswith("_")]


def answer_tasks(solve: Callable[[dict[str, Any], Functions], str]) -> None:
    """Give `solve` each task on stdin with its tools, and print its answer or its error."""
    os.environ.update(NO_TELEMETRY)
    answers, sys.stdout = sys.stdout, sys.stderr  # whatever a peer prints must not pass for an answer
    for task in map(json.loads, sys.stdin):
        functions = [function for path in task["tools"] for function in public_functions(path)]
        try:
            outcome = {"answer": solve(task, functions)}
        except ImportError:
            raise
        except Exception as error:
            outcome = {"answer": "", "error": f"{type(error).__name__}: {error}"}
        print(json.dumps(outcome), file=answers, flush=True)


def main(engine: str, url: str, model: str, steps: str, max_tokens: str) -> None:
    ask = {"smolagents": smolagents, "llamaindex": llamaindex, "langchain-classic": langchain}[engine]
    setup = Setup(url, model, int(steps), int(max_tokens))
    answer_tasks(lambda task, functions: ask(task["question"], functions, setup))


if __name__ == "__main__":
    main(*sys.argv[1:])
