"""A write runs once, and a model that goes round in circles is stopped.

An honest repeat has three ways through: the tool is `repeatable`; the user asks again, or approves; or a
capable model quotes a code that it was given, which a confused one does not think to do.
"""

import zlib

from react.events import Call, Noted, Observed, Planned
from react.levers.base import Lever, Objection, held_before, say_to_user
from react.run import Run, Step
from react.text.numbers import numerals

STUCK_AFTER = 3  # steps in a row that brought nothing new
MOST_TIMES = 20  # a larger number in a question is hardly a count of calls
QUOTED_CHARS = 300


class Repeats(Lever):
    def stops(self, run: Run) -> bool:
        return _idle_steps(run) >= STUCK_AFTER

    def note(self, run: Run) -> Noted | None:
        if not (idle := _idle_steps(run)) or not (ran := [o for o in run.taken[-1].observed if o.ran]):
            return None
        call = ran[-1].call
        return Noted(
            "repeat", run.templates.render("repeat", tool=call.tool, times=idle, code=_code(run, call))
        )

    def guard(self, run: Run, call: Call) -> Objection | None:
        earlier = _earlier_runs(run, call)
        if not earlier or _is_meant(run, run.taken[-1], call):
            return None
        last = earlier[-1]
        if run.is_lookup(call.tool) and (last.status != "ok" or _wrote_since(run, last)):
            return None
        counted = last.write and last.status == "ok" and _may_be_counted(run, call, len(earlier))
        if counted and (len(earlier) > 1 or held_before(run, call, "repeat")):
            return Objection("repeat", question=say_to_user(run, "again", call=call))
        values = {"earlier": last, "text": last.text[:QUOTED_CHARS], "code": _code(run, call)}
        others = tuple(name for name in run.tools if name != call.tool) if run.small and not counted else None
        return Objection("repeat", run.templates.render("held/repeat", **values), others)


def _earlier_runs(run: Run, call: Call) -> list[Observed]:
    earlier = [outcome for outcome in run.outcomes_like(call) if outcome.ran]
    if run.small and not earlier and not run.is_lookup(call.tool) and (target := _target(run, call)):
        # It sends a message again in other words.
        alike = (o for o in run.root.outcomes.values() if o.call.tool == call.tool and o.status == "ok")
        earlier = [outcome for outcome in alike if _target(run, outcome.call) == target]
    if not earlier and not held_before(run, call, "repeat"):
        # The user has spoken since, but may not know that the first one could have taken effect.
        unsure = (s.call for s in run.root.unfinished.values() if run.identity(s.call) == run.identity(call))
        earlier = [Observed(first, "", "unknown") for first in unsure]
    return earlier


def _target(run: Run, call: Call) -> dict[str, object]:
    """The arguments without the sentences that the model composed."""

    def composed(value: object) -> bool:
        sentence = isinstance(value, str) and (
            len(value.split()) > 3 or len(value.encode()) > 2 * len(value) > 16
        )
        return sentence and str(value).casefold() not in run.root.question.casefold()

    return {name: value for name, value in call.args.items() if not composed(value)}


def _wrote_since(run: Run, lookup: Observed) -> bool:
    return any(o.write and o.ran and o.at > lookup.at for o in run.root.outcomes.values())


def _may_be_counted(run: Run, call: Call, times: int) -> bool:
    """Whether the question has a number, as in "move six squares", that this call has nowhere to put."""
    if any(character.isdigit() for character in str(list(call.args.values()))):
        return False
    return any(times < n.value <= MOST_TIMES and n.value % 1 == 0 for n in numerals(run.root.question))


def _code(run: Run, call: Call) -> str:
    """A small model gets none, since it copies whatever it is shown."""
    return (
        ""
        if run.small
        else f"again-{zlib.crc32(f'{run.question} {call.tool}'.encode(errors='replace')) % 9000 + 1000}"
    )


def _is_meant(run: Run, step: Step, call: Call) -> bool:
    tool, code = run.tools.get(call.tool), _code(run, call)
    if call.id in run.decided or (tool and (tool.repeatable or (tool.volatile and tool.read_only))):
        return True
    return bool(code) and isinstance(step.reply, Planned) and code in step.reply.thought


def _idle_steps(run: Run) -> int:
    idle = 0
    for step in reversed(run.taken[-STUCK_AFTER:]):
        if step.new or any(o.ran and _is_meant(run, step, o.call) for o in step.observed):
            break
        idle += 1
    return idle
