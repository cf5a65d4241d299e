"""Against a real Ollama, if REACT_TEST_OLLAMA gives its URL. It must serve a model named `smol`."""

import os

import pytest

from react import Endpoint
from react.errors import ContextOverflow, ModelError
from react.models.base import Request

URL = os.environ.get("REACT_TEST_OLLAMA")
pytestmark = [pytest.mark.real_model, pytest.mark.skipif(not URL, reason="REACT_TEST_OLLAMA is not set")]


@pytest.mark.parametrize("note", ["Zebras graze on the plain. " * 60, "斑马在草原上吃草。" * 30])
def test_a_growing_prompt_is_refused_before_a_message_is_dropped(note):
    model, messages, sizes = Endpoint("smol", URL, max_tokens=2), [], [0]
    with pytest.raises(ContextOverflow) as caught:
        for _ in range(100):
            messages.append({"role": "user", "content": note})
            *_, reply = model.complete(Request(messages, stream=True))
            sizes.append(reply.usage.prompt_tokens)
            assert sizes[-1] > sizes[-2] + 200
            messages.append({"role": "assistant", "content": "Noted."})
    assert model.window / 2 < sizes[-1] < model.window == caught.value.window


def test_an_agent_runs_on_it(ask):
    assert ask(Endpoint("smol", URL, max_tokens=16), max_steps=1, last_step=False).usage.prompt_tokens > 50


def test_an_unknown_model(ask):
    with pytest.raises(ModelError, match="'nope' not found"):
        ask(Endpoint("nope", URL))
