import pytest

from react import Agent, Tool
from react.events import Noted
from react.levers.lookups import looks_up
from react.needs import CallModel
from react.testing import ScriptedModel
from tests.support.doors import action, final


def find_parcel(recipient: str) -> str:
    """Get the number of a recipient's parcel."""
    return "PX-204"


def create_parcel(address: str) -> str:
    """Get a new parcel on its way."""
    return "PX-999"


def weight_of(parcel_id: str) -> float:
    """Tell what a parcel weighs."""
    return {"PX-204": 2.5}[parcel_id]


def opening_hours(depot: str) -> str:
    """Show when a depot is open."""
    return "9 to 5"


def told(question, *replies, **settings):
    model = ScriptedModel([*replies, final("It is open.")])
    Agent(model, [find_parcel, create_parcel, weight_of, opening_hours], **settings).run(question)
    return [request.messages[-1]["content"] for request in model.requests[1:]]


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("guess", ["Ada", "PX-111"], ids=["failed", "made up"])
def test_a_bad_key_leads_to_the_tool_that_finds_it_and_to_none_that_changes_things(guess, lang):
    (note,) = told("How heavy is Ada's parcel?", action("weight_of", parcel_id=guess), lang=lang)
    assert "find_parcel" in note
    assert "create_parcel" not in note
    assert "opening_hours" not in note


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_once_the_key_is_found_the_failed_tool_is_named_again(lang):
    failing, finding = action("weight_of", parcel_id="Ada"), action("find_parcel", recipient="Ada")
    assert "weight_of" in told("How heavy is Ada's parcel?", failing, finding, lang=lang)[1]


def test_a_chain_that_goes_well_hears_nothing():
    replies = action("find_parcel", recipient="Ada"), action("weight_of", parcel_id="PX-204")
    assert told("How heavy is Ada's parcel?", *replies) == ["Observation: PX-204", "Observation: 2.5"]


def test_the_part_of_a_question_that_is_left_leads_to_its_tool():
    question = "What does parcel PX-204 weigh, and when is the north depot open?"
    replies = action("weight_of", parcel_id="PX-204"), action("opening_hours", depot="north")
    halfway, done = told(question, *replies)
    assert halfway.endswith("Not called yet: opening_hours.")
    assert "Not called yet" not in done


def test_a_small_figure_in_place_of_the_second_lookup_is_questioned():
    replies = action("find_parcel", recipient="Ada"), final("It weighs 7 kg.")
    assert "7 came from neither" in told("What does Ada's parcel weigh?", *replies)[1]


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        (Tool("get_price"), True),
        (Tool("getPrice"), True),
        (Tool("price", "Look up a price."), True),
        (Tool("price", "查询价格"), True),
        (Tool("price", read_only=True), True),
        (Tool("price"), False),
        (Tool("get_price", approval=True), False),
        (Tool("get_or_create_user"), False),
        (Tool("getOrCreateUser"), False),
        (Tool("order", "Find an order and cancel it."), False),
        (Tool("getaway_booking"), False),
        (Tool("give_refund", "Give money back for an order."), False),
        (Tool("report_user"), False),
        (Tool("tell_customer", "Tell the customer that it is late."), False),
        (Tool("list_for_sale"), False),
        (Tool("find_and_replace"), False),
        (Tool("query", "Run any SQL."), False),
        (Tool("freeze", "查封账户"), False),
        (Tool("return_book", "Return a book."), False),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_which_tools_only_look_things_up(tool, expected):
    assert looks_up(tool) is expected


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    ("error", "offered"),
    [
        ("PX-100 is now PX-204.", True),
        ("PX-100 is unknown; there are PX-204 and PX-205.", False),
        ("PX-100 gave status 404.", False),
        ("PX-100 is unknown.", False),
        ("Keys look like PX-204.", False),
    ],
)
def test_the_one_like_value_in_an_error_is_pointed_out(error, offered, lang):
    def get_weight(parcel: str) -> float:
        raise LookupError(error)

    model = ScriptedModel([action("get_weight", parcel="PX-100"), final()])
    result = Agent(model, [get_weight], lang=lang).run("What does PX-100 weigh?")
    (note,) = (event.text for event in result.events if isinstance(event, Noted))
    assert ("PX-204" in note, "404" in note) == (offered, False)


@pytest.mark.parametrize("error", ["HTTP 404: 123 is unknown", "-4 is negative"])
def test_chance_likeness_leads_nowhere(error):
    def get_root(a: int) -> float:
        raise ValueError(error)

    model = ScriptedModel([action("get_root", a=123 if "123" in error else -4), final()])
    Agent(model, [get_root, find_parcel]).run("What is the root?")
    assert "or say that you cannot find out" in model.requests[1].messages[-1]["content"]


def test_a_tool_that_middleware_hides_is_not_named():
    def hide(need):
        return (yield need.with_prompt(tools=[weight_of]) if isinstance(need, CallModel) else need)

    (note,) = told("How heavy is Ada's parcel?", action("weight_of", parcel_id="Ada"), middleware=[hide])
    assert "find_parcel" not in note
