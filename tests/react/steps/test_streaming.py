import pytest

from react import Agent, Endpoint
from react.events import Delta, Replied, Reset
from react.models.base import Reply
from react.testing import ScriptedModel
from tests.support.doors import Door, action, final, scripted
from tests.support.server import Server, broken


@pytest.fixture(params=["stream", "astream"])
def stream(request):
    return Door(request.param)


def echo(n: int) -> int:
    return n


def said(ran, part):
    return "".join(delta.text for delta in ran.all(Delta) if delta.part == part)


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_the_answer_streams_apart_from_thought_and_thinking(stream, size):
    reply = Reply("Thought: I know it.\nFinal Answer: It is 42,\nand no more.", thinking="Hm.")
    ran = stream(Agent(ScriptedModel([reply], chunk_size=size), check_sources=False))
    assert [said(ran, part) for part in ("thinking", "thought", "answer")] == [
        "Hm.",
        "I know it.",
        "It is 42,\nand no more.",
    ]
    assert not ran.all(Reset)
    assert size > 3 or sum(delta.part == "answer" for delta in ran.all(Delta)) > 4
    assert ran.live.index(ran.all(Delta)[-1]) < ran.live.index(ran.all(Replied)[0])


def test_deltas_are_never_stored(stream):
    agent = scripted(final("It is so."))
    ran = stream(agent, session="s")
    assert ran.all(Delta) and agent.assembly.store.read("s") == (0, ran.events)


@pytest.mark.parametrize(
    ("replies", "options"),
    [
        (["Final Answer: a draft, no more\n</think>\nFinal Answer: 7"], {}),
        ([final("seven"), final("7")], {"output": int}),
    ],
)
def test_an_answer_that_is_withdrawn_is_reset(stream, replies, options):
    ran = stream(scripted(*replies, **options))
    assert ran.all(Reset) and ran.answer == "7"


def test_a_stream_that_breaks_off_starts_again(stream):
    with Server(broken("Final Answer: It is sev"), final("Eight.")) as server:
        assert stream(Agent(Endpoint("m", server.url))).answer == "Eight."


def test_once_a_model_has_made_up_an_observation_its_stream_is_closed_there(door):
    def inventing(n):
        return action("echo", n=n) + "Observation: 99\n" + "and so on " * 200

    honest = "The log says:\nObservation: all is well.\nThat is all."
    ran = door(scripted(inventing(1), inventing(2), final(honest), tools=[echo]))
    first, second, _ = ran.all(Replied)
    assert len(first.text) > 2000 > 100 > len(second.text)
    assert second.usage.total_tokens > 0
    assert ran.answer == honest


def test_a_model_that_thinks_in_untagged_text_is_never_cut(door):
    draft = action("echo", n=8) + "Observation: 8\nNo, better not.\n</think>\n"
    replies = [draft + action("echo", n=1) + "Observation: 99", draft + final("One.")]
    assert door(scripted(*replies, tools=[echo])).answer == "One."
