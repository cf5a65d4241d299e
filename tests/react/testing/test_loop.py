from dataclasses import replace

import pytest

from react import Agent
from react.testing import ScriptedModel
from react.testing.loop import check_loop


def test_the_loop():
    check_loop(examples=40)


def ignores_the_cap(model, tools, max_steps):
    return Agent(model, tools, max_steps=max_steps + 1)


def runs_calls_twice(model, tools, **settings):
    def twice(tool):
        return replace(tool, function=lambda text: tool.function(text) + tool.function(text))

    return Agent(model, list(map(twice, tools)), **settings)


def rewrites_the_prompt(model, tools, **settings):
    def stamped(request):
        stamp = {"role": "system", "content": f"Request {len(model.requests)}"}
        *_, reply = model.complete(replace(request, messages=[stamp, *request.messages]))
        return reply

    return Agent(ScriptedModel(stamped), tools, **settings)


@pytest.mark.parametrize(
    ("make_agent", "fault"),
    [
        (ignores_the_cap, "steps were taken"),
        (runs_calls_twice, "Nobody asked for"),
        (rewrites_the_prompt, "changed after it was sent"),
    ],
)
def test_a_broken_agent_is_caught(make_agent, fault):
    with pytest.raises(AssertionError, match=fault):
        check_loop(make_agent)
