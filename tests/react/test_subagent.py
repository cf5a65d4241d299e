import itertools
import threading

from react import Context, ModelError
from react.events import Finished, Nested, Observed, Replied, Usage
from react.models.base import Reply
from tests.support.doors import action, final, last_said, scripted, text_of


def echo(n: int) -> int:
    return n


def endless(usage=None):
    numbers = itertools.count()
    return lambda request: Reply(action("echo", n=next(numbers)), usage=usage)


def boss(helper, *replies, **options):
    replies = replies or (action("helper", question="Help."), final())
    return scripted(*replies, tools=[helper.as_tool("helper", "Helps.")], **options)


def test_its_events_nest_and_only_its_answer_comes_back(door):
    helper = scripted("Thought: private\n" + action("echo", n=7), final("Seven."), tools=[echo])
    agent = boss(helper)
    ran = door(agent, "Top secret question.")
    nested = [event for event in ran.events if isinstance(event, Nested)]
    assert isinstance(nested[-1].event, Finished)
    assert {event.call_id for event in nested} == {ran.all(Observed)[-1].call.id}
    assert last_said(agent.model.requests[-1]) == "Observation: Seven."
    assert "private" not in text_of(agent.model.requests[-1])
    assert "Top secret" not in text_of(helper.model.requests[-1])
    assert ran.usage == sum((replied.usage for replied in ran.all(Replied)), Usage())


def test_each_call_starts_afresh(door):
    helper = scripted(final("One."), final("Two."))
    door(boss(helper, action("helper", question="First.") + action("helper", question="Second."), final()))
    assert "First." not in text_of(helper.model.requests[1])


def test_its_steps_count_toward_the_parent_s_cap(door):
    ran = door(boss(scripted(endless(), tools=[echo]), max_steps=4))
    assert ran.stop == "max_steps"
    assert sum(replied.purpose == "step" for replied in ran.all(Replied)) == 4


def test_its_tokens_count_toward_the_parent_s_cap(door):
    ran = door(boss(scripted(endless(), tools=[echo], max_steps=100), max_steps=100, max_total_tokens=3000))
    assert ran.all(Finished)[0].stop == "budget" and 1500 < ran.usage.total_tokens <= 3000


def test_it_keeps_the_parent_s_deadline(door):
    release = threading.Event()

    def wait() -> None:
        release.wait()

    ran = door(boss(scripted(action("wait"), tools=[wait]), max_seconds=0.2))
    release.set()
    assert [finished.stop for finished in ran.all(Finished)] == ["timeout", "timeout"]


def test_its_own_stop_or_failure_is_an_error_that_the_parent_can_work_around(door):
    for helper, words in [
        (scripted(endless(), tools=[echo], max_steps=1), "max_steps"),
        (scripted(ModelError("It is down.")), "It is down."),
    ]:
        ran = door(boss(helper))
        seen = ran.all(Observed)[-1]
        assert (ran.stop, seen.status) == ("answer", "error") and words in seen.text


def test_it_shares_the_caller_s_context(door):
    def whoami(context: Context) -> str:
        return context["user"]

    ran = door(boss(scripted(action("whoami"), final(), tools=[whoami])), context={"user": "ada"})
    assert ran.all(Observed)[0].text == "ada"
