import asyncio
import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from react import Agent, Endpoint, ModelError, tool
from react.middleware import telemetry
from tests.support.doors import action, final, last_said, scripted
from tests.support.server import Server


class Collector:
    def __init__(self):
        self._exporter, self.provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.span = self.provider.get_tracer("app").start_as_current_span

    def middleware(self, name="boss", **options):
        return [telemetry(name, provider=self.provider, **options)]

    @property
    def spans(self):
        return sorted(self._exporter.get_finished_spans(), key=lambda span: span.start_time)

    def tree(self, parent=None):
        """Each span as its name, or as {name: children}."""
        found = [span for span in self.spans if (span.parent and span.parent.span_id) == parent]
        nested = [(span.name, self.tree(span.context.span_id)) for span in found]
        return [{name: children} if children else name for name, children in nested]


@pytest.fixture
def otel(caplog):
    yield Collector()
    assert not caplog.get_records("call"), "the SDK logs a bad attribute or context, and raises nothing"


@tool
def echo(text: str) -> str:
    if text == "bad secret":
        raise ValueError(text)
    return text


def test_concurrent_calls_and_sub_agents_nest(door, otel):
    @tool(read_only=True)
    def look(item: str) -> str:
        with otel.span("query"):
            return item

    @tool(read_only=True)
    async def fetch() -> str:
        with otel.span("GET"):
            await asyncio.sleep(0.001)
        return "page"

    clerk = scripted(action("look", item="c"), final(), tools=[look], middleware=otel.middleware("clerk"))
    replies = action("look", item="a") + action("fetch"), action("ask", question="Well?"), final()
    agent = scripted(*replies, tools=[look, fetch, clerk.as_tool("ask", "")], middleware=otel.middleware())
    with otel.span("request"):
        door(agent)
    chat, looked = "chat scripted", {"execute_tool look": ["query"]}
    fetched = {"execute_tool fetch": ["GET"]}
    asked = {"execute_tool ask": [{"invoke_agent clerk": [chat, looked, chat]}]}
    assert otel.tree() in [
        [{"request": [{"invoke_agent boss": [chat, *together, chat, asked, chat]}]}]
        for together in ([looked, fetched], [fetched, looked])
    ]


def test_runs_that_share_a_thread_do_not_mix_or_leak(otel):
    def reply(request):
        return final("A long answer.") if "Observation" in last_said(request) else action("echo", text="x")

    agent = scripted(reply, tools=[echo], middleware=otel.middleware())
    for _ in zip(agent.stream("One?"), agent.stream("Two?"), strict=True):
        assert trace.get_current_span() is trace.INVALID_SPAN

    async def together():
        await asyncio.gather(agent.arun("Three?"), agent.arun("Four?"))

    asyncio.run(together())
    assert otel.tree() == [{"invoke_agent boss": ["chat scripted", "execute_tool echo", "chat scripted"]}] * 4


@pytest.mark.parametrize("content", [False, True])
def test_attributes_follow_the_conventions_and_content_is_opt_in(otel, content):
    with Server(action("echo", text="secret"), action("echo", text="bad secret"), final("secret")) as server:
        model = Endpoint("qwen", server.url, "sk-key")
        agent = Agent(model, [echo], middleware=otel.middleware(content=content))
        usage = agent.run("Say secret, and bad secret.", session="s").usage
    run, chat, call, _, failed, _ = otel.spans
    known = set(map(str, vars(gen_ai_attributes).values()))
    assert {name for span in otel.spans for name in span.attributes if name.startswith("gen_ai")} <= known
    assert (chat.name, chat.kind, call.kind) == ("chat qwen", trace.SpanKind.CLIENT, trace.SpanKind.INTERNAL)
    assert chat.attributes.items() >= {
        ("gen_ai.operation.name", "chat"),
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.request.model", "qwen"),
        ("gen_ai.response.finish_reasons", ("stop",)),
        ("gen_ai.conversation.id", "s"),
        ("server.address", "127.0.0.1"),
    }
    assert run.attributes["gen_ai.usage.input_tokens"] == usage.prompt_tokens > 0
    assert (failed.status.status_code, failed.attributes["error.type"]) == (
        trace.StatusCode.ERROR,
        "ValueError",
    )
    assert ["secret" in span.to_json() for span in otel.spans] == [content] * 6
    assert not any("sk-key" in span.to_json() for span in otel.spans)
    if content:
        assert json.loads(run.attributes["gen_ai.output.messages"]) == [
            {"role": "assistant", "parts": [{"type": "text", "content": "secret"}], "finish_reason": "stop"}
        ]


def test_waiting_for_approval_is_no_error_and_tokens_count_once(otel):
    clerk = scripted(action("echo", text="x"), final(), tools=[tool(echo, approval=True)])
    agent = scripted(
        action("ask", question="?"), final(), tools=[clerk.as_tool("ask", "")], middleware=otel.middleware()
    )
    result = agent.resume(agent.run("Go."), approve=True)
    runs = [span.attributes for span in otel.spans if span.parent is None]
    assert [run["react.stop"] for run in runs] == ["approval", "answer"]
    assert sum(run["gen_ai.usage.output_tokens"] for run in runs) == result.usage.completion_tokens
    assert all(span.status.is_ok for span in otel.spans)


def test_spans_end_when_a_run_fails_is_closed_or_is_cancelled(otel):
    with pytest.raises(ModelError):
        scripted(middleware=otel.middleware("failed")).run("Go.")
    next(events := scripted(middleware=otel.middleware("closed")).stream("Go."))
    events.close()

    @tool(read_only=True)
    async def hang() -> None:
        running.cancel()
        await asyncio.Event().wait()

    async def main():
        nonlocal running
        running = asyncio.current_task()
        await scripted(action("hang"), tools=[hang], middleware=otel.middleware("cancelled")).arun("Go.")

    running = None
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(main())
    assert otel.tree() == [
        {"invoke_agent failed": ["chat scripted"]},
        "invoke_agent closed",
        {"invoke_agent cancelled": ["chat scripted", "execute_tool hang"]},
    ]
    assert otel.spans[0].attributes["error.type"] == "ModelError"
