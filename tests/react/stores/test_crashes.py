"""Real processes: killed at random moments, and racing for one session."""

import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import pytest

from react import SessionBusy, load_trace, tool
from react.events import Asked, Completed, Finished, Nested, Observed
from react.stores import open_store
from react.trace import encode
from tests.support.doors import action, final, scripted

KILLS = int(os.environ.get("KILLS", 30))  # on each store

forked = multiprocessing.get_context("fork").Process
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def by_step(*replies):
    return lambda request: replies[sum(message["role"] == "assistant" for message in request.messages)]


class Shop:
    """An agent with concurrent reads, payments and a sub-agent. Each call leaves a line in a ledger."""

    def __init__(self, url, folder):
        self.store, self.ledger = open_store(url), folder / "ledger"
        self.ledger.touch()
        look, pay = tool(self._note, name="look", read_only=True), tool(self._note, name="pay")
        clerk = scripted(by_step(action("pay", item="c"), final()), tools=[pay], max_steps=99)
        script = by_step(
            action("look", item="x") + action("look", item="y"),
            action("pay", item="a") + action("pay", item="b"),
            action("clerk", question="Pay for c."),
            final("Paid."),
        )
        tools = [look, pay, clerk.as_tool("clerk", "Pays.")]
        self.agent = scripted(script, tools=tools, store=self.store, max_steps=99)

    def _note(self, item: str) -> str:
        with self.ledger.open("a") as file:
            file.write(f"{item}\n")
        time.sleep(0.0005)
        return "done"

    def calls(self):
        return Counter(self.ledger.read_text().split())

    def go_on(self, session):
        if self.store.read(session, 1)[1]:
            return self.agent.stream_resume(session)
        return self.agent.stream("Buy a, b and c.", session=session)

    def check_payments(self, session):
        events, calls = self.store.read(session)[1], self.calls()
        # A process that lost the session adds its write's outcome whenever that ends.
        assert [event for event in events if not isinstance(event, Completed)][-1].answer == "Paid."
        for item in "abc":
            # The sub-agent that pays for c is itself held while another process's write goes on.
            assert (outcomes(events).get(item, "held"), calls[item]) in [
                ("ok", 1),
                ("unknown", 1),
                ("unknown", 0),
                ("held", 0),
            ]


def outcomes(events):
    flat = [event.event if isinstance(event, Nested) else event for event in events]
    return {event.call.args.get("item"): event.status for event in flat if isinstance(event, Observed)}


def recorded(events):
    return (event for event in events if not hasattr(getattr(event, "event", event), "part"))


def kill_at_random(shop, session, seen, after, dice):
    """Kill it at some moment past `after` events. `seen` gets each event that it had been handed."""
    progress, report = os.pipe()

    def victim():
        with seen.open("wb", buffering=0) as file:
            os.write(report, b".")
            for event in recorded(shop.go_on(session)):
                file.write(f"{encode(event)}\n".encode())
                os.write(report, b".")
        os.close(report)  # a resumed run may have fewer than `after` events left
        time.sleep(60)

    (process := forked(target=victim)).start()
    os.close(report)
    for _ in range(after + 1):
        os.read(progress, 1)
    time.sleep(dice.uniform(0, 0.001))
    process.kill()
    process.join()
    os.close(progress)
    assert process.exitcode == -signal.SIGKILL


def test_kill_9_loses_nothing_and_repeats_no_finished_call(durable, tmp_path):
    shop, dice, seen, places = Shop(durable, tmp_path), random.Random(9), tmp_path / "seen", Counter()
    whole = len(list(recorded(shop.go_on("warm-up"))))
    shop.check_payments("warm-up")
    session = 0
    while places.total() < KILLS:
        session, before, settled = session + 1, [], {}
        shop.ledger.write_text("")
        while not (before and isinstance(before[-1], Finished)):  # a resumed run is killed too
            after = dice.randint(0, 8)
            kill_at_random(shop, str(session), seen, after, dice)
            events, calls = shop.store.read(str(session))[1], shop.calls()
            seen.write_bytes(seen.read_bytes().rpartition(b"\n")[0])
            handed = load_trace(seen) if seen.stat().st_size else []
            assert events[: len(before)] == before and all(event in events for event in handed)
            assert all(calls[item] == count for item, count in settled.items())
            before, settled = events, {item: calls[item] for item in outcomes(events)}
            if not (events and isinstance(events[-1], Finished)):
                places[len(events)] += 1
        shop.check_payments(str(session))
    assert len(places) > whole / 3, "the kills must fall all over the run"


def race(*tasks):
    barrier = multiprocessing.get_context("fork").Barrier(len(tasks))
    processes = [forked(target=lambda task=task: (barrier.wait(), task())) for task in tasks]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0] * len(tasks)


def test_two_processes_resuming_one_run_pay_once(durable, tmp_path):
    shop = Shop(durable, tmp_path)

    def insist(session):
        while True:
            with suppress(SessionBusy):
                return shop.agent.resume(session)

    for session in "12345":
        shop.ledger.write_text("")
        next(shop.go_on(session))
        race(*[lambda session=session: insist(session)] * 2)
        shop.check_payments(session)


def test_two_processes_asking_in_one_new_store_lose_no_answer(durable):
    def ask(name):
        agent = scripted(lambda request: final(name), store=durable, memory="window")
        answered = 0
        while answered < 10:
            with suppress(SessionBusy):
                answered += agent.run(name, session="s").answer == name

    race(lambda: ask("a"), lambda: ask("b"))
    pairs, question = Counter(), None
    for event in open_store(durable).read("s")[1]:
        if isinstance(event, Asked):
            question = event.question
        elif isinstance(event, Finished):
            pairs[question, event.answer] += 1
    assert pairs == {("a", "a"): 10, ("b", "b"): 10}
