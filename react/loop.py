"""The ReAct loop: think, act, observe, until there is an answer or a cap is reached.

There is no I/O here. Each function is a job (see `jobs.py`): `yield from` waits for a model or a tool, and
`yield event` adds to the record. The state in `run` is only what those events add up to, so a run that was
cut off goes on by loading its events and calling `loop` again.
"""

from dataclasses import replace

from react.errors import ContextOverflow, OutOfTime
from react.events import (
    ApprovalNeeded,
    Call,
    Finished,
    Noted,
    Planned,
    Purpose,
    Rejected,
    Replied,
    Started,
    Stop,
)
from react.jobs import Job, side_by_side
from react.levers.focus import remind
from react.memory import fold_history, make_room, recover
from react.parser import Actions, Final, Retry, parse
from react.prompting.prompt import Prompt
from react.run import Run
from react.steps.caps import OverBudget, check_time
from react.steps.continuation import continue_answer
from react.steps.model_call import call_model, learn_habits
from react.steps.review import review
from react.steps.tool_call import Delegate, Suspended, call_tool, not_run

MAX_CONCURRENT_CALLS = 16


def loop(run: Run) -> Job[Finished]:
    try:
        yield from fold_history(run)
        while True:
            yield from act(run)

            if run.out_of_steps:
                return (yield from give_up(run, "max_steps"))
            if run.settings.check_repeats:
                if run.repeats.stuck:
                    return (yield from give_up(run, "stuck"))
                yield from run.repeats.steer(run.templates)
            if run.settings.remind:
                yield from remind(run)

            match (yield from think(run, "step")):
                case Final(answer, thought):
                    return Finished(answer, "answer", thought)
                case Actions(calls, thought):
                    yield Planned(thought, numbered(run, calls))
                case Rejected() as rejected:
                    yield rejected  # its feedback is the next observation
    except Suspended:
        return Finished("", "approval")
    except OutOfTime:
        return Finished("", "timeout")
    except OverBudget:
        return Finished("", "budget")


def think(run: Run, purpose: Purpose) -> Job[Final | Actions | Rejected]:
    """Get the model's next reply and decide what it means."""
    replied, prompt = yield from ask(run, purpose)
    outcome = parse(replied.text, prompt.tools, replied.truncated)
    learn_habits(run, replied, outcome)
    if isinstance(outcome, Retry) and outcome.fault == "cut_off_answer":
        outcome = yield from continue_answer(run, replied, outcome)
    return review(run, replied, outcome, prompt.tools)


def ask(run: Run, purpose: Purpose) -> Job[tuple[Replied, Prompt]]:
    """Call the model, with a prompt that fits its context window."""
    yield from make_room(run)
    while True:
        try:
            return (yield from call_model(run, purpose))
        except ContextOverflow as overflow:
            yield from recover(run, overflow)  # raises if the prompt cannot be made shorter


def give_up(run: Run, stop: Stop) -> Job[Finished]:
    """Ask once for the best answer so far. Anything else that the model writes is not an answer."""
    if run.settings.last_step:
        yield Noted("last_step", run.templates.render("last_step", question=run.question))
        outcome = yield from think(run, "last_step")
        if isinstance(outcome, Final):
            return Finished(outcome.answer, stop, outcome.thought)
    return Finished("", stop)


def act(run: Run) -> Job[None]:
    """Give each pending call its observation, in order."""
    while run.pending:
        check_time(run)
        call = next(iter(run.pending.values()))
        if undecided(run, call):
            yield from seek_approval(run, call)
        elif not may_run(run, call):
            yield not_run(run, call)
        else:
            batch = concurrent_calls(run) or [call]
            for call in batch:
                yield Started(call)
            yield from side_by_side([observe(run, call) for call in batch])


def observe(run: Run, call: Call) -> Job[None]:
    observed = yield from call_tool(run, run.prompt.tools[call.tool], call)
    yield observed


def concurrent_calls(run: Run) -> list[Call]:
    """The pending calls, from the first on, that change nothing and so may overlap."""
    batch: list[Call] = []
    for call in run.pending.values():
        if len(batch) == MAX_CONCURRENT_CALLS or undecided(run, call) or not may_run(run, call):
            break
        tool = run.prompt.tools[call.tool]
        if not tool.read_only or isinstance(tool.function, Delegate):
            break
        batch.append(call)
    return batch


def may_run(run: Run, call: Call) -> bool:
    """A call with side effects runs at most once, even if a crash lost its result."""
    tool, decided = run.prompt.tools.get(call.tool), run.decided.get(call.id)
    if tool is None or (decided and not decided.approved):
        return False
    # A sub-agent has a record of its own, and goes on from where that ends.
    return call.id not in run.started or tool.read_only or isinstance(tool.function, Delegate)


def undecided(run: Run, call: Call) -> bool:
    tool = run.prompt.tools.get(call.tool)
    return call.id not in run.decided and (call.id in run.waiting or bool(tool and tool.approval))


def seek_approval(run: Run, call: Call) -> Job[None]:
    """Record what a person has decided. If `call` still lacks a decision, stop and ask about all that do."""
    for other in [other for other in run.pending.values() if undecided(run, other)]:
        if other.id in run.decisions:
            yield run.decisions[other.id]
        elif other.id not in run.waiting:
            yield ApprovalNeeded(other)
    if undecided(run, call):
        raise Suspended


def numbered(run: Run, calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """Name calls by their place in the session, so that an old approval can never fit a new call."""
    return tuple(replace(call, id=f"{run.id_prefix}{run.position}-{n}") for n, call in enumerate(calls, 1))
