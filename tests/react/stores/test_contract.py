"""What every store must do."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from react import Agent, SessionBusy, UsageError, tool
from react.events import Asked, Call, Finished, Noted, Observed, Summarised
from react.stores import SessionInfo, Store, open_store
from react.testing import ScriptedModel

ODD_NAMES = [
    "a",
    "A",
    "a ",
    "a*",
    "a:b",
    "a%",
    "_",
    "?",
    "'; DROP TABLE react_events; --",
    "../a",
    "{a}",
    "007",
]


@pytest.fixture
def store(url):
    return open_store(url)


def notes(*texts):
    return [Noted("note", text) for text in texts]


def answering(text="Done."):
    return ScriptedModel(lambda request: f"Final Answer: {text}")


def test_an_empty_store(store):
    assert isinstance(store, Store)
    store.append("a", 0, [])
    assert (store.read("a"), store.read("a", 5)) == ((0, []), (0, []))
    assert (store.sessions(), store.delete("a")) == ([], False)


def test_events_come_back_in_order_and_from_the_end(store):
    events = notes(*"abcde")
    store.append("s", 0, events[:2])
    store.append("s", 2, events[2:], after=events[1].at)
    assert store.read("s") == store.read("s", 99) == (0, events)
    assert store.read("s", 2) == (3, events[3:])
    assert store.read("s", 0) == (5, [])
    assert [event.at for event in store.read("s")[1]] == [event.at for event in events]


@pytest.mark.parametrize(
    "text", ["a\0b", "华东 🙂", "\ud800 \\ud800", '"at": 1, ? %s \\', "\r\n\u2028", "x" * 2_000_000], ids=len
)
def test_any_text_is_kept_exactly(store, text):
    event = Observed(Call("t", {"key\0": text, "at": 5, "big": 10**30, "far": float("inf")}, "1-1"), text)
    store.append("s", 0, [event])
    store.append("s", 1, [event], after=event.at)
    assert store.read("s") == (0, [event, event])


def test_odd_names_are_apart(store):
    names = [*ODD_NAMES, "7", "会话" * 100]
    for name in names:
        store.append(name, 0, notes(name))
    assert store.delete("a*") and store.delete("a%")
    kept = [name for name in names if name not in ("a*", "a%")]
    assert sorted(info.name for info in store.sessions()) == sorted(kept)
    assert all(store.read(name) == (0, notes(name)) for name in kept)


@pytest.mark.parametrize("name", ["", "a\0b", "a\nb", "\udcff", "x" * 201, 7], ids=ascii)
def test_a_name_that_is_not_text_is_refused(store, name):
    for action in (store.read, store.delete, lambda name: store.append(name, 0, notes("a"))):
        with pytest.raises(UsageError, match="printable characters"):
            action(name)


def test_sessions_are_listed_newest_first(store):
    store.append("a", 0, [Asked("?", at=1.5)])
    store.append("b", 0, [Asked("?", at=2.5)])
    store.append("a", 1, [Finished("!", "answer", at=3.5)])
    assert store.sessions() == [SessionInfo("a", 2, 3.5), SessionInfo("b", 1, 2.5)]


@pytest.mark.parametrize("position", [0, 1, 3])
def test_an_append_at_another_position_changes_nothing(store, position):
    store.append("s", 0, notes("a", "b"))
    with pytest.raises(SessionBusy, match="Another run"):
        store.append("s", position, notes("c", "d"))
    assert store.read("s") == (0, notes("a", "b"))


def test_of_concurrent_appends_exactly_one_wins(url, store):
    stores = [store, store, *(open_store(url or store) for _ in range(4))]
    barrier = threading.Barrier(len(stores))

    def race(number, session, position):
        barrier.wait()
        try:
            stores[number].append(session, position, notes(str(number), str(number)))
        except SessionBusy:
            return []
        return notes(str(number), str(number))

    with ThreadPoolExecutor(len(stores)) as pool:
        for session in "abcde":
            won = []
            for position in (0, 2):
                racers = [pool.submit(race, number, session, position) for number in range(len(stores))]
                won += [event for racer in racers for event in racer.result()]
            assert len(won) == 4 and store.read(session) == (0, won)


def test_a_session_deleted_during_a_run_stays_deleted(store):
    forget = tool(lambda: store.delete("s"), name="forget")
    agent = Agent(ScriptedModel(["Action: forget\nAction Input: {}"]), [forget], store=store)
    with pytest.raises(SessionBusy, match="deleted or has expired"):
        agent.run("Forget me.", session="s")
    assert (store.read("s"), store.sessions()) == ((0, []), [])


def test_a_run_cannot_write_into_a_new_session_of_the_same_name_and_length(store):
    def reply(request):
        store.delete("s")
        store.append("s", 0, [Asked("Something else.", at=1.0)])
        return "Final Answer: The secret."

    with pytest.raises(SessionBusy):
        Agent(ScriptedModel(reply), store=store).run("Tell me the secret.", session="s")
    assert store.read("s") == (0, [Asked("Something else.")])


def test_an_idle_session_expires_whole(url):
    store = open_store(url, expire=0.9)
    store.append("idle", 0, notes("a", "b"))
    store.append("busy", 0, notes("a"))
    for position in range(1, 11):
        time.sleep(0.091)
        store.append("busy", position, notes("a"))
    assert store.read("idle") == (0, [])
    with pytest.raises(SessionBusy, match="expired"):
        store.append("idle", 2, notes("c"))
    store.append("idle", 0, notes("new"))
    assert store.read("idle") == (0, notes("new"))
    assert store.read("busy") == (0, notes(*"a" * 11))


def test_the_last_writer_decides_whether_a_session_expires(durable):
    lasting = open_store(durable)
    expiring = open_store(f"{durable}{'&' if '?' in durable else '?'}expire=0.3s")
    lasting.append("never", 0, notes("a"))
    expiring.append("saved", 0, notes("a"))
    lasting.append("saved", 1, notes("b"))
    expiring.append("gone", 0, notes("a"))
    time.sleep(0.31)
    assert not lasting.delete("gone")
    assert [info.name for info in expiring.sessions()] == ["saved", "never"]


def test_another_agent_goes_on_with_the_conversation(url, store):
    Agent(answering("Hello, Li."), store=store).run("I am Li.", session="s")
    model = answering()
    asyncio.run(Agent(model, store=url or store).arun("Who am I?", session="s"))
    assert "Hello, Li." in str(model.requests[0].messages)


def test_summaries_erase_nothing(store):
    agent = Agent(answering("word " * 30), store=store, memory_tokens=100)
    results = [agent.run(f"Question {number}?", session="s") for number in range(8)]
    events = store.read("s")[1]
    assert events == [event for result in results for event in result.events]
    assert any(isinstance(event, Summarised) for event in events)
