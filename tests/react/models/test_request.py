"""Refusals, in each service's own words, are adapted to and remembered."""

import json
from itertools import pairwise

import pytest

from react import Endpoint
from react.errors import ModelError
from react.models.base import Request
from tests.support.server import ADD, FIVE, Raw, error


def has(name):
    return lambda body: name in body


def has_system(body):
    return any(message["role"] == "system" for message in body["messages"])


def unsupported(name, more=""):
    message = f"Unsupported parameter: '{name}' is not supported with this model.{more}"
    return error(400, message, type="invalid_request_error", param=name, code="unsupported_parameter")


def mistral(name):
    detail = {"type": "extra_forbidden", "loc": ["body", name], "msg": "Extra inputs are not permitted"}
    detail["input"] = {"temperature": 0}
    return Raw({"object": "error", "message": {"detail": [detail]}, "param": None, "code": None}, 422)


def gemini(name):
    message = f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.'
    return Raw([{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": message}}], 400)


def xai(message):
    return Raw({"code": "invalid-argument", "error": message}, 400)


def openrouter(inner):
    return error(400, "Provider returned error", code=400, metadata={"raw": json.dumps(inner.body)})


def dashscope(message):
    return error(400, message, code="invalid_parameter_error", param=None)


def not_streamed(body):
    return not body.get("stream")


def limit_over(most):
    return lambda body: body["max_tokens"] > most


REFUSALS = {
    "openai limit name": (
        has("max_tokens"),
        unsupported("max_tokens", " Use 'max_completion_tokens' instead."),
    ),
    "openai temperature": (has("temperature"), error(400, "Only 1 is allowed.", param="temperature")),
    "openai unknown": (
        has("stream_options"),
        error(400, "Unrecognized request argument supplied: stream_options"),
    ),
    "openai unverified": (has("stream"), error(400, "Your organization must be verified.", param="stream")),
    "openai o1 system": (has_system, error(400, "Unsupported value.", param="messages[0].role")),
    "openai limit value": (
        limit_over(2048),
        error(400, "max_tokens is too large: 4096. At most 2048 tokens."),
    ),
    "xai": (has("temperature"), xai("Model grok-4.6 does not support parameter temperature.")),
    "xai camel case": (has("max_tokens"), xai("Argument not supported on this model: maxTokens")),
    "no field named": (has("stream_options"), error(400, "Bad Request")),
    "mistral": (has("stream_options"), mistral("stream_options")),
    "gemini": (has("stream_options"), gemini("stream_options")),
    "anthropic": (has("temperature"), error(400, "`temperature` is deprecated for this model")),
    "dashscope thinking": (
        not_streamed,
        dashscope("parameter.enable_thinking must be set to false for non-streaming calls"),
    ),
    "dashscope stream only": (not_streamed, dashscope("This model only support stream mode")),
    "dashscope limit": (limit_over(2000), dashscope("Range of max_tokens should be [1, 2000]")),
    "openrouter": (has("temperature"), openrouter(unsupported("temperature"))),
    "gemma on vllm": (has_system, Raw({"object": "error", "message": "System role not supported"}, 400)),
    "gemma on llama.cpp": (has_system, error(500, "Conversation roles must alternate user/assistant/...")),
    "under 200": (has("temperature"), Raw({"error": {"code": 400, "message": "temperature is not allowed"}})),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_is_met_once(name, serve, ask):
    trigger, refusal = REFUSALS[name]
    server = serve(ADD, FIVE, FIVE, rules=[lambda body: trigger(body) and refusal])
    model = Endpoint("m", server.url)
    assert [ask(model).answer, ask(model).answer] == ["It is 5."] * 2
    assert ask.calls == [(2, 3)]
    assert not any(map(trigger, server.requests[1:]))
    assert "Add two numbers" in server.requests[-1]["messages"][0]["content"]


def test_the_plain_request(serve, ask):
    server = serve(FIVE)
    ask(server)
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if ask.streams else {}
    assert server.requests[0] | {"messages": 0} == (
        {"model": "m", "messages": 0, "temperature": 0, "max_tokens": 4096} | streaming
    )


def test_several_refusals_add_up(serve, ask):
    names = ["max_tokens", "temperature", "max_completion_tokens", "stream_options", "stream"]
    server = serve(FIVE, rules=[lambda body, name=name: name in body and unsupported(name) for name in names])
    assert ask(server).answer == "It is 5."
    assert server.requests[-1].keys() == {"model", "messages"}


def test_roles_are_made_to_alternate(serve):
    def strict(body):
        roles = [message["role"] for message in body["messages"][1:]]
        wrong = "system" in roles or roles[0] != "user" or any(a == b for a, b in pairwise(roles))
        return wrong and error(
            500, "Jinja Exception: After the optional system message, roles must alternate"
        )

    server = serve("ok", rules=[strict])
    turns = ["system:a", "system:b", "assistant:hi", "user:c", "assistant:", "user:d", "system:e"]
    messages = [dict(zip(("role", "content"), turn.split(":"), strict=True)) for turn in turns]
    list(Endpoint("m", server.url).complete(Request(messages)))
    assert len(server.requests) == 2
    assert [m["content"] for m in server.requests[1]["messages"]] == ["a\n\nb", "…", "hi", "c\n\nd\n\ne"]


def test_a_server_that_refuses_both_ways_ends_in_an_error(serve, ask):
    server = serve(then=error(400, "stream is wrong"))
    with pytest.raises(ModelError, match="stream is wrong"):
        ask(server)
    assert len(server.requests) <= 3


def test_an_adaptation_that_did_not_help_is_forgotten(serve, ask):
    server = serve(*[error(400, "No questions about temperature, please.")] * 2, FIVE)
    model = Endpoint("m", server.url)
    with pytest.raises(ModelError):
        ask(model)
    ask(model)
    assert server.requests[-1]["temperature"] == 0


def test_extra_fields_and_headers_pass_through(serve, ask):
    server = serve(FIVE)
    ask(Endpoint("m", server.url, extra_body={"seed": 7}, extra_headers={"X-Team": "a"}, cache_control=True))
    assert server.requests[0]["seed"] == 7
    assert server.received[-1].headers["x-team"] == "a"
    assert server.requests[0]["messages"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}


def test_the_callers_own_field_is_never_dropped(serve, ask):
    with pytest.raises(ModelError, match="seed"):
        ask(Endpoint("m", serve(then=gemini("seed")).url, extra_body={"seed": 7}))


def test_a_refused_cache_control_is_dropped(serve, ask):
    server = serve(FIVE, rules=[lambda body: "cache_control" in str(body) and mistral("cache_control")])
    assert ask(Endpoint("m", server.url, cache_control=True)).answer == "It is 5."


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_the_url_as_people_paste_it(path, serve, ask):
    assert ask(Endpoint("m", serve(FIVE).root.removeprefix("http://") + path)).answer == "It is 5."
