import pytest

from react import Agent, UsageError
from react.events import Noted, Rejected
from react.levers import Lever, Objection
from react.parser import Final
from react.replay import replay
from react.testing import ScriptedModel
from tests.support.doors import action, final, last_said


class HouseRules(Lever):
    def guard(self, run, call):
        return Objection("limit", "At most 20.") if call.args["amount"] > 20 else None

    def note(self, run):
        return Noted("manners", "Be polite.") if run.taken else None

    def review(self, run, reply):
        if not isinstance(reply, Final):
            return None
        return Final(reply.answer.upper()) if "thanks" in reply.answer else Objection("rude", "Say thanks.")

    def stops(self, run):
        return run.steps == 4


def test_a_lever_of_your_own_is_heard_at_each_hook(door, desk, ran):
    model = ScriptedModel([action("credit", ticket=12, amount=30), final("No."), final("No, thanks.")])
    done = door(Agent(model, desk, levers=[HouseRules()]), "Credit 30 on ticket 12.")
    assert (done.answer, ran) == ("NO, THANKS.", [])
    assert last_said(model.requests[1]) == "Observation: At most 20.\n\nBe polite."
    assert [rejected.fault for rejected in done.all(Rejected)] == ["rude"]
    assert replay(done.events, levers=[HouseRules()]).departure is None


def test_it_can_stop_the_run():
    model = ScriptedModel(final(f"No {n}.") for n in range(9))
    assert Agent(model, levers=[HouseRules()]).run("Go.").stop == "stuck"
    assert len(model.requests) == 5


def test_a_class_in_place_of_an_instance_is_refused():
    with pytest.raises(UsageError, match="instances"):
        Agent(ScriptedModel([]), levers=[HouseRules])


def test_approval_does_not_overrule_it(desk, ran):
    calls = action("credit", ticket=12, amount=10) + action("credit", ticket=12, amount=30)
    agent = Agent(ScriptedModel([calls, final("No, thanks.")]), desk, levers=[HouseRules()], confirm=True)
    agent.resume(agent.run("Credit 10 and 30 on ticket 12."), approve=True)
    assert ran == [("credit", 12, 10)]
