"""The names and attributes that OpenTelemetry's GenAI conventions give to our needs and their results."""

import json
from typing import Any
from urllib.parse import urlsplit

from react.events import Usage, encodable
from react.models.base import Model, Reply
from react.needs import CallModel, CallTool, RunAgent
from react.tool import as_text

Attributes = dict[str, str | int | float | list[str]]

# By the end of the host's name. Any other server is known only to speak OpenAI's protocol.
_PROVIDERS = {
    "anthropic.com": "anthropic",
    "deepseek.com": "deepseek",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "groq.com": "groq",
    "mistral.ai": "mistral_ai",
    "openai.azure.com": "azure.ai.openai",
    "x.ai": "x_ai",
}


def opening(need: RunAgent | CallModel | CallTool, agent: str) -> tuple[str, Attributes]:
    """The span's name and first attributes."""
    known: dict[str, Any]
    match need:
        case RunAgent():
            operation, subject = "invoke_agent", agent
            known = _model(need.run.model) | {"gen_ai.agent.name": agent}
        case CallModel():
            operation, subject = "chat", need.model.name
            known = _model(need.model) | {"react.purpose": need.purpose}
            known["gen_ai.request.max_tokens"] = need.request.max_tokens
        case CallTool():
            operation, subject = "execute_tool", need.tool.name
            known = {"gen_ai.tool.name": subject, "gen_ai.tool.type": "function"}
            known |= {"gen_ai.tool.call.id": need.call.id, "gen_ai.tool.description": need.tool.description}
    known |= {"gen_ai.operation.name": operation, "gen_ai.conversation.id": need.run.session}
    return f"{operation} {subject}".strip(), {name: value for name, value in known.items() if value}


def closing(need: RunAgent | CallModel | CallTool, result: Any, before: Usage) -> Attributes:
    """`before` is what the run had spent when the span began, as a resumed one has."""
    match need:
        case RunAgent(run=run):
            return _tokens(run.usage, before) | {"react.stop": result.stop}
        case CallModel():
            return _tokens(result.usage or Usage(), Usage()) | {
                "gen_ai.response.model": result.model or need.model.name,
                "gen_ai.response.finish_reasons": [_finish_reason(result)],
            }
    return {}


def inputs(need: RunAgent | CallModel | CallTool) -> Attributes:
    match need:
        case RunAgent():
            return {"gen_ai.input.messages": _json([_message("user", need.question)])}
        case CallModel():
            messages = [_message(message["role"], message["content"]) for message in need.request.messages]
            return {"gen_ai.input.messages": _json(messages)}
    return {"gen_ai.tool.call.arguments": _json(need.call.args)}


def outputs(need: RunAgent | CallModel | CallTool, result: Any) -> Attributes:
    if isinstance(need, CallTool):
        return {"gen_ai.tool.call.result": encodable(as_text(result)[: need.run.settings.observation_chars])}
    text, reason = (
        (result.text, _finish_reason(result)) if isinstance(result, Reply) else (result.answer, "stop")
    )
    return {"gen_ai.output.messages": _json([_message("assistant", text) | {"finish_reason": reason}])}


def _model(model: Model) -> dict[str, Any]:
    url = urlsplit(getattr(model, "base_url", ""))
    providers = (name for host, name in _PROVIDERS.items() if f".{url.hostname}".endswith(f".{host}"))
    return {
        "gen_ai.provider.name": next(providers, "openai"),
        "gen_ai.request.model": model.name,
        "server.address": url.hostname,
        "server.port": url.port or {"http": 80, "https": 443}.get(url.scheme),
    }


def _tokens(usage: Usage, before: Usage) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": usage.prompt_tokens - before.prompt_tokens,
        "gen_ai.usage.output_tokens": usage.completion_tokens - before.completion_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens - before.cached_tokens,
    }


def _finish_reason(reply: Reply) -> str:
    return "length" if reply.truncated else "stop"


def _message(role: str, text: str) -> dict[str, Any]:
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def _json(value: object) -> str:
    return encodable(json.dumps(value, ensure_ascii=False))
