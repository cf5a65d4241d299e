import datetime
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from react import UsageError
from react.events import Rejected
from tests.support.doors import final, last_said, scripted, text_of


class Person(BaseModel):
    name: str = Field(description="As on the passport.")
    age: int = Field(ge=0)


ADA = Person(name="Ada", age=36)


@pytest.mark.parametrize(
    ("output", "answer", "value"),
    [
        (Person, '{"name": "Ada", "age": 36}', ADA),
        (Person, '```json\n{"name": "Ada", "age": "36",}\n```', ADA),
        (Person, "Here she is: {'name': 'Ada', 'age': 36}", ADA),
        (list[int], "[1, 2]", [1, 2]),
        (int, "0", 0),
        (bool, "False", False),
        (str, "[1] says 42", "[1] says 42"),
        (str | None, "42", "42"),
        (Literal["1", "2"], "2", "2"),
        (Literal["yes", "no"], "no", "no"),
        (datetime.date, "2026-03-01", datetime.date(2026, 3, 1)),
    ],
)
def test_the_answer_comes_back_as_the_type(output, answer, value):
    result = scripted(final(answer), output=output).run("Who?")
    assert result.output == value and type(result.output) is type(value)


def test_bare_json_needs_no_marker():
    assert scripted(ADA.model_dump_json(), output=Person).run("Who?").output == ADA


def test_an_answer_that_does_not_fit_is_fed_back(door):
    wrong = [final("Ada, who is 36."), final('{"name": "Ada", "age": -1}')]
    agent = scripted(*wrong, final(ADA.model_dump_json()), output=Person)
    ran = door(agent)
    assert [rejected.fault for rejected in ran.all(Rejected)] == ["wrong_output"] * 2
    assert "age: Input should be greater than or equal to 0" in last_said(agent.model.requests[-1])
    assert "As on the passport." in text_of(agent.model.requests[0])
    assert Person.model_validate_json(ran.answer) == ADA


def test_an_answer_that_never_fits_is_not_returned():
    result = scripted(lambda request: final("Ada."), output=Person, max_steps=2).run("Who?")
    assert (result.stop, result.answer, result.output) == ("max_steps", "", None)


@pytest.mark.parametrize("output", [type("Plain", (), {}), {"type": "object"}, "json", ADA])
def test_a_type_that_cannot_be_checked_is_refused_at_once(output):
    with pytest.raises(UsageError, match="output must be"):
        scripted(output=output)
