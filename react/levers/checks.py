"""Put a one-word question to the model, apart from the conversation, and read the odds of each answer.

A small model that is asked inside the conversation only agrees with itself. Here it sees a few answered
questions and one new one, which costs little: all but that one stay in the server's cache.
"""

import time

from react.errors import ContextOverflow
from react.events import Call, Checked, Message, Usage
from react.jobs import Job
from react.models.base import Request
from react.needs import CallModel
from react.prompting.templates import Templates, is_chinese
from react.run import Run
from react.steps.model_call import send, tokens_for_reply
from react.text.tokens import count_messages

LOOKUP_ODDS = 0.6  # a lookup taken for a write costs a check; a write taken for a lookup escapes them all
LEAST_MASS = 0.1  # with less on all the answers together, the model was about to say something else


def check(run: Run, name: str, subject: str, /, **values: object) -> Job[dict[str, float]]:
    """The odds add up to 1, or are empty if the model gave none of the answers.

    The template's paragraphs are the system message, then questions and their answers, then the new question.
    """
    system, *turns = run.templates.render(f"checks/{name}", **values).split("\n\n")
    messages = [Message(role="system", content=system)]
    messages += [Message(role="assistant" if n % 2 else "user", content=text) for n, text in enumerate(turns)]
    estimate, began = count_messages(messages), time.perf_counter()
    tokens_for_reply(run, run.model, estimate)
    request = Request(messages, max_tokens=1, deadline=run.deadline, odds=True)
    try:
        reply, _ = yield from send(CallModel(run.model, request, "check", None, run), estimate)
    except ContextOverflow:
        return {}
    odds = dict.fromkeys(turns[1::2], 0.0)
    for token, chance in (reply.odds or {reply.text: 1.0}).items():
        if (word := token.strip(" \n*.").lower()) in odds:
            odds[word] += chance
    mass = sum(odds.values())
    odds = {word: round(chance / mass, 4) for word, chance in odds.items()} if mass > LEAST_MASS else {}
    yield Checked(name, subject, odds, reply.usage or Usage(), time.perf_counter() - began)
    return odds


def only_reads(run: Run, name: str) -> Job[bool]:
    """Few authors set `read_only`, so a small model is asked about each tool once.

    This spares a lookup the checks on writes. It never lets a call be overlapped, retried or cached.
    """
    tool = run.tools[name]
    if run.small and not tool.read_only and name not in run.learned.lookups:
        odds = yield from check(run, "kind", name, tool=tool)
        run.learned.lookups[name] = odds.get("read", 0) > LOOKUP_ODDS
    return run.is_lookup(name)


def lookups(run: Run) -> Job[tuple[str, ...]]:
    found = []
    for tool in run.offered.described:
        if (yield from only_reads(run, tool.name)):
            found.append(tool.name)
    return tuple(found)


def say_to_user(run: Run, template: str, /, **values: object) -> str:
    templates = Templates("zh", run.settings.prompts) if is_chinese(run.root.question) else run.templates
    return templates.render(f"user/{template}", **values)


def held_before(run: Run, call: Call, fault: str) -> bool:
    """Whether the model makes this call again after it was told why it was held."""
    this_reply = {observed.call.id for observed in run.taken[-1].observed}
    return any(o.fault == fault and o.call.id not in this_reply for o in run.outcomes_like(call))
