from react import Agent, Tool
from react.testing import ScriptedModel

FILLERS = [Tool(f"report_{n}", f"Get report number {n}.", function=lambda: "paper") for n in range(60)]
TOOLS = [*FILLERS, Tool("convertCurrency", "Exchange money."), Tool("tianqi", "查询城市的天气")]


def run(question, replies=("Final Answer: ok",), **options):
    model = ScriptedModel(replies)
    return Agent(model, TOOLS, **options).run(question), model.requests[0].messages[0]["content"]


def test_only_the_nearest_tools_are_described():
    _, prompt = run("Converting 5 dollars into other currencies", max_tools=3)
    assert "Exchange money." in prompt
    assert prompt.count("Get report") == 2
    assert "查询城市的天气" in run("北京天气怎么样", max_tools=3)[1]


def test_the_others_are_named_and_can_be_called():
    result, prompt = run("Hello", ["Action: report_59\nAction Input: {}", "Final Answer: ok"])
    assert "report_59" in prompt
    assert "Get report number 59" not in prompt
    assert [event.text for event in result.events if hasattr(event, "status")] == ["paper"]


def test_it_can_be_switched_off():
    assert run("Hello", max_tools=None)[1].count("Get report") == 60
