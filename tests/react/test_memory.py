import itertools
import re

import pytest

from react import ContextOverflow, ModelError, UsageError
from react.events import Asked, Failed, Replied, Summarised, Usage
from react.models.base import Reply
from react.stores import InProcessStore
from react.testing import ScriptedModel
from react.text.tokens import count_messages
from tests.support.doors import action, final, is_summary, last_said, scripted, text_of


def chatty(answer_words=30, summary="They talked."):
    def reply(request):
        return summary if is_summary(request) else final("word " * answer_words)

    return reply


def sizes(model):
    return [count_messages(request.messages) for request in model.requests if not is_summary(request)]


def test_without_a_session_nothing_is_remembered(door):
    agent = scripted(chatty())
    door(agent, "I am Ada.")
    door(agent)
    assert "Ada" not in text_of(agent.model.requests[-1])


def test_sessions_never_see_each_other(door):
    agent = scripted(chatty())
    door(agent, "I am Ada.", session="a")
    door(agent, "I am Bo.", session="A")
    door(agent, session="a")
    prompt = text_of(agent.model.requests[-1])
    assert "I am Ada." in prompt and "I am Bo." not in prompt


@pytest.mark.parametrize("window", [None, 1500])
def test_a_follow_up_sees_the_newest_results_whole_if_they_fit_and_older_ones_clipped(door, window):
    def sales(region: str) -> str:
        return "Kettle 900. " + "Other 1. " * 600 + "Mug 7."

    replies = [action("sales", region="华东"), *[final()] * 3]
    agent = scripted(*replies, tools=[sales], memory_tokens=500, window=window)
    door(agent, session="s")
    for newest in (True, False):
        ran = door(agent, session="s")
        prompt = text_of(agent.model.requests[-1])
        assert "华东" in prompt and "Kettle 900" in prompt and not ran.all(Summarised)
        assert ("Mug 7." in prompt) == (newest and not window)
    assert sizes(agent.model)[-1] < sizes(agent.model)[0] + 500


def test_over_200_turns_the_prompt_stops_growing(door):
    agent = scripted(chatty(), memory_tokens=500)
    folds = sum(len(door(agent, f"Question {n}?", session="s").all(Summarised)) for n in range(200))
    assert max(sizes(agent.model)) <= sizes(agent.model)[0] + 500 + 20
    assert 0 < folds < 50
    prompt = text_of(agent.model.requests[-1])
    assert "They talked." in prompt and "Question 198?" in prompt and "Question 100?" not in prompt


@pytest.mark.parametrize("summary_words", [5, 110, 2000])
@pytest.mark.parametrize("answer_words", [20, 60, 100, 150])
def test_summaries_stay_within_the_limit_and_never_fire_twice_running(answer_words, summary_words):
    agent = scripted(chatty(answer_words, "gist " * summary_words), memory_tokens=500)
    fired = [
        any(isinstance(event, Summarised) for event in agent.run("And?", session="s").events)
        for _ in range(20)
    ]
    assert any(fired) and not any(a and b for a, b in itertools.pairwise(fired))
    assert max(sizes(agent.model)) <= sizes(agent.model)[0] + 500 + 20


@pytest.mark.parametrize("answer_words", [210, 300, 3000])
def test_the_newest_turn_is_kept_whatever_its_size_and_only_that_passes_the_limit(answer_words):
    agent = scripted(chatty(answer_words), memory_tokens=500)
    for n in range(6):
        agent.run(f"Question {n}?", session="s")
        assert not n or "word " * (answer_words - 1) in text_of(agent.model.requests[-1])
    assert max(sizes(agent.model)) <= sizes(agent.model)[1] + 500


FACTS = [
    "My daughter Ingrid cannot eat peanuts, shellfish or sesame.",
    "We moved from Tromso to a farmhouse outside Bergen last autumn.",
    "The plumber promised to repair the boiler before Christmas.",
    "我下个月要去成都参加表姐的婚礼，需要订一间安静的房间。",
    "Our insurance policy expires when the harbour reopens, in spring.",
    "Remind me that the spare key hangs behind the garden shed.",
]


@pytest.mark.parametrize("memory_tokens", [60, 200])
@pytest.mark.parametrize(
    "nonsense",
    [
        "I'm sorry, but I cannot help with that request.",
        "抱歉，我无法回答这个问题。",
        "Final Answer: OK",
        "Thought: Ingrid, peanuts, Tromso, Bergen.\nAction: search\nAction Input: {}",
        "???",
    ],
)
def test_a_nonsense_summary_loses_nothing(nonsense, memory_tokens):
    agent = scripted(chatty(summary=nonsense), memory_tokens=memory_tokens)
    for fact in [*FACTS, "So?"]:
        agent.run(fact, session="s")
    assert any(map(is_summary, agent.model.requests))
    assert [fact for fact in FACTS if fact not in text_of(agent.model.requests[-1])] == []


@pytest.mark.parametrize("habit", ["forgets the earlier summary", "is too long"])
def test_a_careless_summary_loses_nothing(habit):
    def summarise(request):
        text = text_of(request).partition("Conversation:")[2] if "forgets" in habit else text_of(request)
        return " ".join(fact for fact in FACTS if fact in text)

    agent = scripted(chatty(), summary_model=ScriptedModel(summarise), memory_tokens=100)
    events = [event for fact in [*FACTS, "So?"] for event in agent.run(fact, session="s").events]
    assert sum(isinstance(event, Summarised) for event in events) > 2
    assert [fact for fact in FACTS if fact not in text_of(agent.model.requests[-1])] == []


def test_every_turn_is_in_the_prompt_or_was_given_to_the_summary(door):
    agent = scripted(chatty(summary="The user asked a question, and got an answer."), memory_tokens=200)
    for n in range(20):
        door(agent, f"Question {n}?", session="s")
    summaries = [text_of(request) for request in agent.model.requests if is_summary(request)]
    seen = "".join(summaries) + text_of(agent.model.requests[-1])
    assert [seen.count(f"Question {n}?") for n in range(20)] == [1] * 20
    assert all("got an answer." in later for later in summaries[1:])
    _, stored = agent.assembly.store.read("s")
    assert sum(isinstance(event, Asked) for event in stored) == 20


def test_a_cheaper_model_writes_the_summary_and_it_is_not_a_step(door):
    cheap = ScriptedModel(lambda request: "<think>Hm.</think>The user got a word.", name="cheap")
    agent = scripted(chatty(200), summary_model=cheap, memory_tokens=100, max_steps=1)
    door(agent, session="s")
    door(agent, session="s")
    ran = door(agent, session="s")
    assert [(r.purpose, r.model) for r in ran.all(Replied)] == [("summary", "cheap"), ("step", "scripted")]
    assert (ran.stop, ran.all(Summarised)[0].summary) == ("answer", "The user got a word.")


@pytest.mark.parametrize(
    "failure", [ModelError("It is down."), "", "<think>and then", Reply("They ta", truncated=True)], ids=repr
)
def test_a_failed_summary_loses_nothing_and_is_tried_again(door, failure):
    summariser = ScriptedModel([failure, "She is Ada."])
    agent = scripted(chatty(200), summary_model=summariser, memory_tokens=100)
    door(agent, "I am Ada.", session="s")
    door(agent, session="s")
    ran = door(agent, session="s")
    assert ran.stop == "answer" and ran.all(Failed)[0].purpose == "summary"
    assert "I am Ada." in text_of(agent.model.requests[-1])
    door(agent, session="s")
    assert "I am Ada." in text_of(summariser.requests[1])
    assert "She is Ada." in text_of(agent.model.requests[-1])


def narrow(window, reply, tells=True):
    """A server that refuses a prompt longer than `window`."""

    def serve(request):
        if count_messages(request.messages) > window:
            return ContextOverflow("Too long.", window if tells else None)
        return reply(request)

    return serve


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("padding", ["", "gist " * 500], ids=["short", "rambling"])
def test_the_summary_request_fits_the_context(door, known, padding):
    def summarise(request):
        return " ".join(re.findall(r"fact\d+", text_of(request))[::10]) + padding

    summariser = ScriptedModel(narrow(1000, summarise), window=1000 if known else None)
    agent = scripted(chatty(), summary_model=summariser)
    door(agent, " ".join(f"fact{n}" for n in range(1500)), session="s")
    door(agent, session="s")
    assert door(agent, session="s").all(Summarised)
    fitting = [request for request in summariser.requests if count_messages(request.messages) <= 1000]
    assert any("fact1499" in text_of(request) for request in fitting)
    assert not known or fitting == summariser.requests


def test_memory_follows_the_server_s_counts(door):
    def dear(request):
        return Reply(chatty()(request), usage=Usage(3 * count_messages(request.messages), 1))

    agent = scripted(dear, memory_tokens=900)
    for _ in range(20):
        door(agent, session="s")
    assert 200 < max(sizes(agent.model)) - sizes(agent.model)[0] <= 300 + 20


def test_counts_that_cannot_be_true_do_not_loosen_the_limit():
    agent = scripted(lambda request: Reply(chatty()(request), usage=Usage(100, 1)), memory_tokens=500)
    for _ in range(40):
        agent.run("And?", session="s")
    assert max(sizes(agent.model)) <= sizes(agent.model)[0] + 500 + 20


@pytest.mark.parametrize(
    ("options", "remembered"),
    [
        ({"memory": "window", "memory_turns": 2}, [3, 4]),
        ({"memory": "window", "memory_turns": 0}, []),
        ({"memory": "all", "memory_tokens": 10}, [0, 1, 2, 3, 4]),
        ({"memory_tokens": 0}, []),
    ],
)
def test_the_other_policies_ask_for_no_summary(door, options, remembered):
    agent = scripted(chatty(), **options)
    for n in range(6):
        door(agent, f"Question {n}?", session="s")
    assert [n for n in range(5) if f"Question {n}?" in text_of(agent.model.requests[-1])] == remembered
    assert len(agent.model.requests) == 6


@pytest.mark.parametrize("memory", ["summary", "window"])
def test_a_turn_reads_only_the_end_of_a_long_session(memory):
    class Counting(InProcessStore):
        def read(self, session, last=None):
            position, events = super().read(session, last)
            counts.append(len(events))
            return position, events

    counts = []
    agent = scripted(chatty(), store=Counting(), memory=memory, memory_tokens=300)
    for _ in range(200):
        agent.run("And?", session="s")
    assert max(counts[100:]) <= max(counts[:100])


def page(n: int) -> str:
    return f"Page {n}. " + "text " * 200


def reader(pages=20, summary="Read some pages."):
    numbers = iter(range(pages))

    def reply(request):
        if is_summary(request):
            return summary
        return final() if (n := next(numbers, None)) is None else action("page", n=n)

    return reply


@pytest.mark.parametrize("window", ["known", "told on overflow", "never told"])
@pytest.mark.parametrize("summary", ["Read some pages.", ModelError("It is down.")], ids=repr)
def test_a_long_run_is_compacted_keeping_the_question_and_the_newest_observation(door, window, summary):
    model = narrow(2000, reader(summary=summary), tells=window != "never told")
    agent = scripted(model, window=2000 if window == "known" else None, tools=[page], max_steps=30)
    ran = door(agent, "Find the needle.")
    assert ran.stop == "answer" and 0 < len(ran.all(Summarised)) < 10
    steps = [request for request in agent.model.requests if not is_summary(request)]
    fitting = [request for request in steps if count_messages(request.messages) <= 2000]
    assert len(steps) - len(fitting) <= (window != "known")
    for n, request in enumerate(fitting[1:]):
        assert "Find the needle." in text_of(request) and page(n).strip() in last_said(request)


def test_the_caller_can_compact_sooner(door):
    agent = scripted(reader(), tools=[page], max_steps=30, run_tokens=1000)
    assert door(agent).stop == "answer"
    assert max(sizes(agent.model)) < sizes(agent.model)[0] + 1000 + 20


@pytest.mark.parametrize("known", [True, False])
def test_one_huge_result_does_not_end_the_run(door, known):
    def dump() -> str:
        return "数据" * 50_000

    replies = iter([action("dump"), final()])
    model = narrow(1500, lambda request: "Data." if is_summary(request) else next(replies))
    assert door(scripted(model, window=1500 if known else None, tools=[dump])).stop == "answer"


def test_earlier_turns_give_way_to_a_small_window(door):
    agent = scripted(narrow(800, chatty(100)), window=800, memory="all")
    assert {door(agent, session="s").stop for _ in range(20)} == {"answer"}
    assert max(sizes(agent.model)) <= 800


def test_a_question_that_cannot_fit_gets_a_clear_error_and_spoils_no_session(door):
    agent = scripted(narrow(1000, chatty()))
    with pytest.raises(ContextOverflow, match=r"question.*do not fit.*1,000 tokens"):
        door(agent, "word " * 3000, session="s")
    assert door(agent, session="s").stop == "answer"


def test_a_question_that_cannot_fit_wipes_out_no_memory_and_is_not_summarised():
    agent = scripted(narrow(1000, chatty()))
    agent.run("I am Ada.", session="s")
    with pytest.raises(ContextOverflow):
        agent.run("Read this: " + "word " * 30_000, session="s")
    agent.run("Hello.", session="s")
    assert not any(map(is_summary, agent.model.requests))
    assert all(text in text_of(agent.model.requests[-1]) for text in ("I am Ada.", "Read this", "[Cut"))


def test_an_overflow_that_only_a_summary_could_mend_names_the_summary_s_failure(door):
    down = ScriptedModel(lambda request: ModelError("The summariser is down."))
    agent = scripted(narrow(1000, chatty(1200)), summary_model=down)
    door(agent, session="s")
    with pytest.raises(ModelError, match="The summariser is down"):
        door(agent, session="s")


def test_counts_may_be_written_as_floats():
    options = {"memory": "window", "memory_turns": 1.0, "observation_chars": 1e2, "max_steps": float("inf")}
    agent = scripted(action("page", n=1), *[final()] * 3, tools=[page], **options)
    for n in range(3):
        agent.run(f"Question {n}?", session="s")
    assert "first 100 of" in text_of(agent.model.requests[1])
    assert [f"Question {n}?" in text_of(agent.model.requests[-1]) for n in range(2)] == [False, True]
    for wrong in (1.5, float("nan")):
        with pytest.raises(UsageError, match="memory_turns must be a whole number"):
            scripted(final(), memory_turns=wrong)
