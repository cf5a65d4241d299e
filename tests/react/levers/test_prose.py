import pytest

from react import Agent
from react.levers.prose import announces_action
from react.testing import ScriptedModel


@pytest.mark.parametrize(
    "text",
    [
        "Let me look that up.",
        "Sure! I'll check the weather in Oslo for you.",
        "I will use the calculator to work out 17 * 23.",
        "To answer that, I need to search the catalogue first. This will tell me the shelf.",
        "I’m going to query the database:",
        "Searching for flights to Lima...",
        "Good question. One moment.",
        "First, I should find the order's number.",
        "Let me see if you have any open orders.",
        "Let me find out for you. I'll be right back.",
        "好的，我来查一下北京的天气。",
        "请稍等。",
        "正在为您查询天气……",
        'I will search for "Ada Lovelace".',
        "Let me think.",
        "Calling get_weather now.",
        "Running the query...",
        "我需要先调用工具获取数据。",
    ],
)
def test_a_promise_is_not_an_answer(text):
    assert announces_action(text)


@pytest.mark.parametrize(
    "text",
    [
        "Hello! How can I help you today?",
        "Paris is the capital of France.",
        "It is 14 °C in Oslo. Let me know if you need the forecast.",
        "Tell me the city and I'll look it up.",
        "If you give me the order number, I will check it.",
        "Which city do you mean? Then I'll look it up.",
        "Let me work it out: 17 * 23 = 391.",
        "Let me think. The answer is yes.",
        "Running is good for the heart.",
        "You're welcome! I'll be here if you need more.",
        "Nice to meet you, Li. I'll call you Li from now on.",
        "I'll do my best to help.",
        "Use the blue form, and check the box at the bottom.",
        "你好！有什么可以帮你的吗？",
        "请告诉我城市，我来查一下。",
        "北京今天晴，25 度。",
        "Got it, I'll use metric units from now on.",
        "Noted! I'll take that into account.",
        "You're welcome! I'll see you tomorrow.",
        "I'll try to be brief.",
        "I will not send that email.",
        "Looking forward to it!",
        "Running helps the heart.",
        "Let me think. Paris is the capital of France.",
        "Let me write one:\nRoses are red\nViolets are blue",
        'The translation is "I will call the doctor".',
        "好的，我会使用中文回答。",
        "我会查天气、算数和搜索。",
        "北京正在下雨，出门记得看路。",
        "请稍候再试。",
    ],
)
def test_a_greeting_an_answer_or_an_offer_is(text):
    assert not announces_action(text)


def test_the_loop_passes_on_the_answer_and_not_the_promise():
    model = ScriptedModel(["Let me look that up.", "It is Paris."])
    assert Agent(model).run("Capital of France?").answer == "It is Paris."
    assert len(model.requests) == 2
