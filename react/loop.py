"""The ReAct loop: think, act, observe, until there is an answer or a cap is reached.

Theory of operation

A run is a list of events, and `run` is only what they add up to. Each function here is a job (see `jobs.py`)
and does no I/O: `yield event` adds to the record, and `yield from` waits for a model or a tool.

    think    sends the prompt                              Replied
             and reads the reply as an answer              Finished
                                 or as calls               Planned
                                 or as a mistake           Rejected, with feedback
    act      runs each planned call, or holds it back      Started, Observed
    think    again, with the prompt one observation longer

The model only proposes. Levers (see `levers/base.py`) may add a note to the prompt, object to a reply, hold a
write back or stop the run, and the loop knows none of them by name.

The loop keeps no variable from one round to the next. So a run that was cut off, or that waits for a person,
goes on by applying its events and calling `loop` again, and that is why a round begins by acting.
"""

import secrets
from dataclasses import replace

from react.errors import ContextOverflow, OutOfTime
from react.events import Call, Finished, Noted, Planned, Purpose, Rejected, Replied, Stop
from react.jobs import Job
from react.levers.base import add_notes, guard, review, should_stop
from react.memory import fold_history, make_room, recover
from react.parser import Actions, Final, Retry, parse
from react.run import Run
from react.steps.approval import Suspended, question_for_user
from react.steps.continuation import complete_reply
from react.steps.feedback import reject
from react.steps.model_call import OverBudget, call_model, check_time, learn_from
from react.steps.tool_call import run_call, wait_for_earlier_writes


def loop(run: Run) -> Job[Finished]:
    try:
        yield from fold_history(run)
        while True:
            yield from act(run)

            if run.out_of_steps:
                return (yield from give_up(run, "max_steps"))
            if should_stop(run):
                return (yield from give_up(run, "stuck"))
            yield from add_notes(run)

            match (yield from think(run, "step")):
                case Final(answer, thought):
                    return Finished(answer, "answer", thought)
                case Actions(calls, thought):
                    yield Planned(thought, with_ids(run, calls))
                case Rejected() as rejected:
                    yield rejected  # its feedback is the next observation
    except Suspended:
        return Finished(question_for_user(run), "approval")
    except OutOfTime:
        return Finished("", "timeout")
    except OverBudget:
        return Finished("", "budget")


def think(run: Run, purpose: Purpose) -> Job[Final | Actions | Rejected]:
    """Get the model's next reply and decide what it means."""
    replied = yield from ask(run, purpose)
    outcome = parse(replied.text, run.offered.tools, replied.truncated)
    learn_from(run, replied, outcome)
    if isinstance(outcome, Retry):
        outcome = yield from complete_reply(run, replied, outcome)
    if isinstance(outcome, Retry):
        return reject(run, replied, outcome)
    return (yield from review(run, replied, outcome))


def ask(run: Run, purpose: Purpose) -> Job[Replied]:
    """Call the model, with a prompt that fits its context window."""
    yield from make_room(run)
    while True:
        # The transcript ends with the last reply and, as the user's turn, "Observation: " and its result.
        messages = run.prompt.messages + run.transcript.messages
        try:
            return (yield from call_model(run, purpose, messages))
        except ContextOverflow as overflow:
            yield from recover(run, overflow)  # raises if the prompt cannot be made shorter


def act(run: Run) -> Job[None]:
    """Give each planned call its observation, in order: the tool's result, or why it did not run."""
    while run.pending:
        check_time(run)
        call = next(iter(run.pending.values()))
        if held := (yield from wait_for_earlier_writes(run, call)) or (yield from guard(run, call)):
            yield held
        else:
            yield from run_call(run, call)


def give_up(run: Run, stop: Stop) -> Job[Finished]:
    """Ask once for the best answer so far. Anything else that the model writes is not an answer."""
    if run.settings.last_step:
        writes = [outcome for outcome in run.outcomes.values() if outcome.write and outcome.status == "ok"]
        yield Noted("last_step", run.templates.render("last_step", question=run.question, writes=writes))
        outcome = yield from think(run, "last_step")
        if isinstance(outcome, Final):
            return Finished(outcome.answer, stop, outcome.thought)
    return Finished("", stop)


def with_ids(run: Run, calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """No id is ever used again, in any session, so an old approval can never fit a new call."""
    return tuple(replace(call, id=f"{run.id_prefix}{secrets.token_hex(5)}") for call in calls)
