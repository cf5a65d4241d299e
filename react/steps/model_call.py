"""One call to a model: within the caps, through the middleware, and into the record."""

import time
from collections.abc import Sequence
from dataclasses import replace

from react.errors import UsageError
from react.events import Message, Purpose, Replied, Usage
from react.jobs import Complete, Job
from react.models.base import Reply, Request
from react.needs import CallModel, through
from react.parser import Outcome
from react.prompting.prompt import Prompt
from react.run import Run
from react.steps.caps import check_time, tokens_for_reply
from react.steps.streaming import ReplyListener, settle
from react.text.escaping import encodable
from react.text.tokens import count_messages, count_tokens

BARE_MARKER = len("\n\nObservation: ")  # a model that stops there has wasted nothing worth a cut


def call_model(run: Run, purpose: Purpose, extra: Sequence[Message] = ()) -> Job[tuple[Replied, Prompt]]:
    """Send the prompt, the conversation and `extra`; for a summary, `extra` alone.

    Returns the reply and the prompt that it answers, which middleware may have changed.
    """
    check_time(run)
    need, estimate = _need(run, purpose, extra)
    began = time.perf_counter()
    spent: list[Usage] = []  # middleware may call the model once, several times or not at all
    trail: list[CallModel] = []

    def perform(need: CallModel) -> Job[Reply]:
        reply = yield from _complete(need, estimate)
        spent.append(reply.usage or Usage())
        return reply

    reply = yield from through(run.middleware, need, perform, trail)
    if not isinstance(reply, Reply):
        raise UsageError(f"Middleware must return the model's Reply, not {reply!r:.60}.")
    final = trail[-1]  # the need as the innermost middleware left it
    messages = final.request.messages
    kept = _shared_start(run.last_sent, messages)
    replied = Replied(
        encodable(reply.text),
        encodable(reply.thinking),
        reply.truncated,
        usage=sum(spent, Usage()),
        seconds=time.perf_counter() - began,
        model=reply.model or final.model.name,
        purpose=purpose,
        kept=kept,
        sent=tuple(messages[kept:]),
        estimate=estimate * (len(spent) + reply.requests - 1),
    )
    yield replied
    run.last_offer = final.prompt or run.last_offer
    return replied, run.offered


def learn_habits(run: Run, replied: Replied, outcome: Outcome) -> None:
    """Cutting a stream is safe once a model has made up an observation, unless it thinks in untagged text."""
    for repair in outcome.repairs:
        if repair.name == "untagged_thinking":
            run.habits[replied.model] = False
        elif repair.name == "made_up_observation" and repair.span[1] - repair.span[0] > BARE_MARKER:
            run.habits.setdefault(replied.model, True)


def _need(run: Run, purpose: Purpose, extra: Sequence[Message]) -> tuple[CallModel, int]:
    """The call to make, and our estimate of its prompt's tokens."""
    messages, estimate = list(extra), count_messages(extra)
    if purpose == "summary":
        model, prompt, grammar = run.summary_model, None, None
    else:
        model, prompt = run.model, run.prompt
        messages = prompt.messages + run.transcript.messages + messages
        estimate += prompt.tokens + run.transcript.tokens
        grammar = prompt.grammar(purpose, run.transcript)
    ceiling = tokens_for_reply(run, model, round(estimate * run.scale))
    prefill = run.prefill if run.settings.prefill else None
    request = Request(messages, max_tokens=ceiling, deadline=run.deadline, grammar=grammar, prefill=prefill)
    return CallModel(model, request, purpose, prompt, run), estimate


def _shared_start(old: Sequence[Message], new: Sequence[Message]) -> int:
    """How many messages two prompts have in common before they first differ."""
    if new[: len(old)] == old:  # the usual case, and quick, since these are the same objects
        return len(old)
    differences = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _complete(need: CallModel, estimate: int) -> Job[Reply]:
    run, model, request = need.run, need.model, need.request
    tools = need.prompt.tools if need.prompt and need.purpose != "continue" else None
    cut = run.habits.get(model.name, False)
    if tools is not None and (run.streaming or cut):
        request = replace(request, stream=True)
        yield from settle(run, "")
    listener = ReplyListener(run, tools if request.stream else None, cut)
    yield Complete(model, request, listener)
    reply = listener.reply
    usage = reply.usage or Usage(round(estimate * run.scale), count_tokens(reply.thinking + reply.text))
    if model.prices and usage.cost is None:
        usage = replace(usage, cost=model.prices.cost(usage))
    return reply if usage is reply.usage else replace(reply, usage=usage)
