"""OpenTelemetry spans for runs, model calls and tool calls."""

import weakref
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from react.errors import needs_extra
from react.jobs import Job
from react.middleware import conventions
from react.needs import CallModel, CallTool, Delegate, RunAgent
from react.run import Middleware, Run
from react.steps.approval import Suspended
from react.text.escaping import without_secrets

if TYPE_CHECKING:
    from opentelemetry.trace import Span, TracerProvider

# A run is a generator that shares its thread with others, so "the current span" cannot name a parent.
# These do: each run's own span under "", and those of its tool calls under their ids.
_open_spans: "weakref.WeakKeyDictionary[Run, dict[str, Span]]" = weakref.WeakKeyDictionary()


def telemetry(
    name: str = "", *, content: bool = False, provider: "TracerProvider | None" = None
) -> Middleware:
    """Spans by the GenAI conventions.

    Args:
        name: The agent's name.
        content: Also record prompts, replies, arguments, results and error messages.
        provider: By default the global one.
    """
    with needs_extra("otel"):
        from opentelemetry import trace

    tracer = trace.get_tracer("text-react", tracer_provider=provider)

    def traced(need: RunAgent | CallModel | CallTool) -> Job[Any]:
        parent = _parent(need.run)
        title, attributes = conventions.opening(need, name)
        span = tracer.start_span(
            title,
            trace.set_span_in_context(parent) if parent else None,
            trace.SpanKind.CLIENT if isinstance(need, CallModel) else trace.SpanKind.INTERNAL,
            attributes,
        )
        if recorded := content and span.is_recording():
            span.set_attributes(conventions.inputs(need))
        spans = _open_spans.setdefault(need.run, {})
        slot = "" if isinstance(need, RunAgent) else need.call.id if isinstance(need, CallTool) else "model"
        spans[slot], spent = span, need.run.usage
        current = trace.use_span(span, record_exception=False, set_status_on_exception=False)
        try:
            with current if _yields_no_events(need) else nullcontext():
                result = yield need
            span.set_attributes(conventions.closing(need, result, spent))
            if recorded:
                span.set_attributes(conventions.outputs(need, result))
            return result
        except Suspended:
            raise
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR, without_secrets(str(error)) if content else None)
            raise
        finally:
            spans.pop(slot, None)
            span.end()

    return traced


def _parent(run: Run) -> "Span | None":
    """The run's own span; before it has one, that of the call which it serves as a sub-agent."""
    slot = ""
    while (span := _open_spans.get(run, {}).get(slot)) is None and run.parent:
        run, slot = run.parent, run.id_prefix.removesuffix("/")
    return span


def _yields_no_events(need: RunAgent | CallModel | CallTool) -> bool:
    """Then its span can be current, for others to nest in, without leaking to a stream's reader."""
    if isinstance(need, CallTool):
        return not isinstance(need.tool.function, Delegate)
    return isinstance(need, CallModel) and not need.run.streaming
