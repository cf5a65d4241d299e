import pytest

from react import Agent, tool
from react.events import Noted
from react.needs import CallModel
from react.testing import ScriptedModel
from tests.support.doors import action, final, last_said, small, steps_of

QUESTION = "Which shelf holds the atlas?"


@tool(read_only=True)
def look(key: str) -> str:
    return {"bad": lambda: 1 / 0, "none": list}.get(key, key.upper)()


def reminded(keys, question=QUESTION, **options):
    replies = [f'Action: look\nAction Input: {{"key": "{key}"}}' for key in keys]
    model = ScriptedModel([*replies, "Final Answer: there"])
    Agent(model, [look], **options).run(question)
    return [question in request.messages[-1]["content"] for request in model.requests[1:]]


@pytest.mark.parametrize("key", ["bad", "none", "long" * 100], ids=len)
def test_the_question_follows_a_failed_empty_or_long_result(key):
    assert reminded(["a", key]) == [False, True]
    assert reminded(["a", key], remind=False) == [False, False]


def test_a_run_that_goes_well_hears_it_every_fourth_step():
    assert reminded("abcde") == [False, False, False, True, False]


@pytest.mark.parametrize("question", ["Who wrote it, and where is it?", "有多少页？在哪个书架？"])
def test_a_question_of_several_parts_follows_every_result(question):
    assert reminded("ab", question) == [True, True]


def test_a_chinese_question_is_to_be_thought_about_in_chinese():
    def sent(question):
        model = ScriptedModel(["Final Answer: ok"])
        Agent(model).run(question)
        return model.requests[0].messages[-1]["content"].removeprefix(question)

    assert "中文" in sent("主机 heron 的负载是多少？")
    assert sent("Translate: 今天天气很好") == sent("東京都庁所在地") == sent("東京大学") == ""
    assert "中文" in sent("臺北今天的天氣如何")
    assert sent("What does 你好 mean in English?") == sent("東京の天気は？") == ""


def test_a_long_question_is_not_repeated():
    assert reminded(["bad"], question="Why? " * 200 + "Well?") == [False]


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
    model = small(*replies, checks={"kind": lambda tool: "write" if "create" in tool else "read"})
    Agent(model, [find_parcel, create_parcel, weight_of, opening_hours], **settings).run(question)
    return [request.messages[-1]["content"] for request in steps_of(model)[1:]]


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
    @tool(read_only=True)
    def get_weight(parcel: str) -> float:
        raise LookupError(error)

    model = ScriptedModel([action("get_weight", parcel="PX-100"), final()])
    result = Agent(model, [get_weight], lang=lang).run("What does PX-100 weigh?")
    (note,) = (event.text for event in result.events if isinstance(event, Noted))
    assert ("PX-204" in note, "404" in note) == (offered, False)


@pytest.mark.parametrize("error", ["HTTP 404: 123 is unknown", "-4 is negative"])
def test_chance_likeness_leads_nowhere(error):
    @tool(read_only=True)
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


def test_a_tool_that_is_not_known_to_be_a_lookup_is_never_named():
    model = ScriptedModel([action("weight_of", parcel_id="Ada"), final()])
    Agent(model, [find_parcel, weight_of]).run("How heavy is Ada's parcel?")
    assert "find_parcel" not in last_said(model.requests[1])


def test_a_write_that_returns_nothing_is_not_doubted():
    model = ScriptedModel([action("ring"), final()])
    Agent(model, [tool(lambda: None, name="ring")]).run("Ring.")
    assert last_said(model.requests[1]) == "Observation: The tool ran and its result is empty."
