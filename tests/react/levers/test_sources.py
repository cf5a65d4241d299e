import json

import pytest

from react import Agent, Tool
from react.events import Observed, Rejected
from react.testing import ScriptedModel
from react.tools import loan_payment

LOOK = "Action: look\nAction Input: {}"


def doubts(result):
    return [event.feedback for event in result.events if isinstance(event, Rejected)]


def answered(question, observation, answer, **options):
    def look() -> str:
        return observation

    model = ScriptedModel([LOOK, f"Final Answer: {answer}", f"Final Answer: {answer}"])
    return Agent(model, [look], **options).run(question)


@pytest.mark.parametrize(
    ("question", "observation", "answer", "value"),
    [
        ("What does the lamp cost?", "LP-204", "The lamp costs 45.99 euros.", "45.99"),
        ("What do 53 lamps cost?", "287", "53 lamps cost 15,911 euros.", "15,911"),
        ("What do 53 lamps cost?", "287", "At 287 each, they cost 15,911.", "15,911"),
        ("What does the lamp cost?", "LP-204", "It costs 18.5.", "18.5"),  # from the worked example
        ("台灯多少钱？", "LP-204", "台灯是459元。", "459"),
    ],
)
def test_a_made_up_figure_is_questioned_once(question, observation, answer, value):
    result = answered(question, observation, answer)
    assert [value in doubt for doubt in doubts(result)] == [True]
    assert (result.stop, result.answer) == ("answer", answer)
    assert doubts(answered(question, observation, answer, check_sources=False)) == []


@pytest.mark.parametrize(
    ("question", "observation", "answer"),
    [
        ("Payment?", '{"monthly": 4352.0632}', "It is 4,352.06 a month."),
        ("Payment?", "1566742.75", "About 1.57 million."),
        ("Payment?", "1566742.75", "约 156.67 万元。"),
        ("What do 53 lamps cost?", "287", "15,211 euros."),
        (
            "Total?",
            "[120, 340, 95, 61, 18, 77, 205, 33, 410, 56]",
            "The total is 1,415, or 141.5 on average.",
        ),
        ("Growth?", "last year 840, this year 966", "It grew by 15%."),
        ("Weather?", "14 C", "It is 57 °F."),
        ("Weather?", "14.5 C", "It is 14.5 °C, and the record for Oslo is 34.6 °C."),
        ("Who wrote it?", "Victor Hugo", "Victor Hugo wrote it, in 1862."),
        ("Who wrote it?", "Victor Hugo", "Victor Hugo, the 19th-century novelist."),
        ("When does it close?", "17:30", "At 5:30 pm."),
        ("Steps?", "open, close", "1. open\n2. close"),
        ("How many?", json.dumps(["x"] * 23), "There are 23."),
        ("Order twenty pens", "ok", "I ordered 20 pens."),
        ("Remind me in two weeks", "done", "I'll remind you on 16 January."),
        ("Days until Christmas?", "2027-01-02", "357 days."),
        ("BMI at 140 kg and 2.26 m?", "27.41", "It is 27.4: overweight (25–29.9; normal is 18.5–24.9)."),
        ("Who was president in 1861?", "Abraham Lincoln", "林肯，第16任总统。"),
        ("How warm is it?", "295.15 K", "22 °C"),
        ("How many seconds?", "5000", "1 h 23 min 20 s"),
        ("When?", "1700000000", "14 November 2023"),
        ("His birth year plus 100?", "1879", "1979. He won his prize in 1921."),
        ("Is it up?", "ValueError: boom", "No, it failed (HTTP 500)."),
        ("Is it sent?", "Error 503", "It failed with 503."),
    ],
)
def test_what_follows_from_the_observations_is_not(question, observation, answer):
    assert doubts(answered(question, observation, answer)) == []


@pytest.mark.parametrize(
    ("second_half", "questioned"),
    [("The monthly payment on the loan is 7,731.", True), ("The city has 717,731 people.", False)],
)
def test_half_an_answer_that_skipped_its_tool_is_questioned(second_half, questioned):
    def look() -> str:
        return "drizzle, 14.5 C"

    answer = f"Final Answer: Oslo has drizzle at 14.5 C. {second_half}"
    result = Agent(ScriptedModel([LOOK, answer, answer]), [look, loan_payment]).run("Two things, please")
    assert bool(doubts(result)) == questioned


def test_plain_chat_is_not():
    def look() -> str: ...

    result = Agent(ScriptedModel(["Final Answer: 8,849 m."]), [look]).run("How high is Everest?")
    assert result.answer == "8,849 m."


def ordered(question, *calls):
    def find_order(name: str) -> str:
        return "order 70-215"

    def cancel(order_id: str, currency_code: str = "EUR", limit: int = 10) -> str:
        return "done"

    replies = [f"Action: {name}\nAction Input: {json.dumps(args)}" for name, args in calls]
    result = Agent(ScriptedModel([*replies, "Final Answer: ok"]), [find_order, cancel]).run(question)
    return doubts(result), [event.call.tool for event in result.events if isinstance(event, Observed)]


def test_a_made_up_identifier_does_not_run_unless_the_model_insists():
    guess = ("cancel", {"order_id": "12345"})
    questioned, ran = ordered("Cancel Li's order", guess)
    assert ("12345" in questioned[0], ran) == (True, [])
    assert ordered("Cancel Li's order", guess, guess) == (questioned, ["cancel"])


def test_an_identifier_from_the_user_or_a_tool_runs_at_once():
    cancel = ("cancel", {"order_id": "70215", "currency_code": "NOK", "limit": 250})
    assert ordered("Cancel order 70215", cancel) == ([], ["cancel"])
    assert ordered("Cancel Li's order", ("find_order", {"name": "Li"}), cancel) == (
        [],
        ["find_order", "cancel"],
    )


@pytest.mark.parametrize(
    ("question", "args"),
    [
        ("Sum the first ten squares", {"code": "print(sum(i * i for i in range(1, 11)))"}),
        ("茅台的股价？", {"stock_code": "600519"}),
        ("Call (555) 123-4567", {"phone": "+15551234567"}),
        ("Show order 123", {"order_id": "ORD-123"}),
        ("查订单１２３", {"order_id": "123"}),
        ("Save a note", {"note_id": "note-1"}),  # no tool could have given it
    ],
)
def test_code_general_knowledge_and_a_respelt_identifier_run_at_once(question, args):
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in args}}
    tools = [
        Tool("use", "", schema, lambda **args: "done"),
        Tool("find", "Find an order, a phone number, a stock or code.", {"type": "object"}, lambda: ""),
    ]
    model = ScriptedModel([f"Action: use\nAction Input: {json.dumps(args)}", "Final Answer: ok"])
    assert doubts(Agent(model, tools).run(question)) == []


@pytest.mark.parametrize(
    ("args", "questioned"),
    [({"rate": 475}, True), ({"rate": 4.75}, False), ({"rate": 0.0475}, False), ({"rate_bps": 475}, False)],
)
def test_a_percentage_that_lost_its_point_is_questioned(args, questioned):
    def interest(rate: float = 0, rate_bps: int = 0) -> str:
        return "done"

    model = ScriptedModel([f"Action: interest\nAction Input: {json.dumps(args)}", "Final Answer: ok"])
    result = Agent(model, [interest]).run("Interest on 900 at 4.75%?")
    assert ["4.75%" in doubt for doubt in doubts(result)] == [True] * questioned


@pytest.mark.parametrize(
    ("question", "amount", "questioned"),
    [("Order lamps.", 43, True), ("Order 43 lamps.", 43, False), ("Order lamps.", 430, False)],
)
def test_a_number_from_the_worked_example_is_questioned(question, amount, questioned):
    ordered = []

    def order(amount: int) -> None:
        ordered.append(amount)

    model = ScriptedModel([LOOK, f'Action: order\nAction Input: {{"amount": {amount}}}', "Final Answer: ok"])
    result = Agent(model, [order, Tool("look", function=lambda: "in stock")]).run(question)
    assert ["43 comes from the example" in doubt for doubt in doubts(result)] == [True] * questioned
    assert ordered == [amount] * (not questioned)


def test_the_confirmation_of_a_side_effect_is_not_questioned():
    model = ScriptedModel(["Action: book\nAction Input: {}", "Final Answer: Booked for 2 people at 19."])
    assert doubts(Agent(model, [Tool("book", function=lambda: "BK-2041")]).run("My usual table.")) == []
