"""Only the user orders a write.

A small model calls the nearest tool when none fits, and any model may obey an order that it finds in a
result. So it is asked whether the user's words call for this tool, in a prompt that holds no result.
"""

import regex

from react.events import Asked, Call, Observed
from react.jobs import Job
from react.levers.base import Lever, Objection, held_before, say_to_user
from react.levers.checks import check
from react.run import Run
from react.steps.approval import undecided

ASKED_ODDS = 0.1  # the model says no too readily, so only a firm no holds a write
EARLIER_MESSAGES = 2
SENTENCE_WORDS = 5

_WORD = regex.compile(r"\p{Han}{1,2}|\p{Lu}?\p{Ll}++|\p{Lu}++(?!\p{Ll})")
_PASSAGE = regex.compile(r'(?:[^"\\]|\\.)++(?!": )')  # a result's text, or a value in its JSON


class Intent(Lever):
    def guard(self, run: Run, call: Call) -> Job[Objection | None]:
        if run.is_lookup(call.tool):
            return None
        suspect = _a_result_calls_for(run, call)
        if not run.small and (not suspect or undecided(run, call)):
            return None
        *earlier, message = _user_messages(run.root, call)
        odds = yield from check(
            run, "intent", call.tool, tool=run.tools[call.tool], earlier=earlier, message=message
        )
        if odds.get("yes", 0 if suspect else 1) >= (0.5 if suspect and not run.small else ASKED_ODDS):
            return None
        if not run.small and not odds:
            return Objection("unasked", question=say_to_user(run, "unasked", call=call))
        # The instructions may be what orders it, which the question above does not see.
        if held_before(run, call, "unasked") or call.tool in run.prompt.instructions:
            return Objection("unasked", question=say_to_user(run, "unasked", call=call))
        return Objection(
            "unasked", run.templates.render("held/unasked", tool=call.tool), () if run.small else None
        )


def _user_messages(run: Run, call: Call) -> list[str]:
    """The newest, and those before it that this tool has not yet served: a request may take a few turns."""
    messages: list[str] = []
    for event in run.history:
        if isinstance(event, Asked):
            messages.append(event.question)
        elif isinstance(event, Observed) and event.call.tool == call.tool and event.status == "ok":
            messages = [] if event.at < run.events[0].at else messages
    return messages[-1 - EARLIER_MESSAGES :]


def _a_result_calls_for(run: Run, call: Call) -> bool:
    """Whether a result speaks of this call, with the first word of its name, and the user does not."""
    if not (name := _words(call.tool)) or name[0] in _words(run.root.question):
        return False
    values = [text for value in call.args.values() if (text := str(value).casefold().removesuffix(".0"))]
    for event in reversed(run.history):
        if not (isinstance(event, Observed) and event.status == "ok" and event.call.tool != call.tool):
            continue
        if name[0] not in event.text.casefold():
            continue
        for passage in _PASSAGE.findall(event.text):
            words = _words(passage)
            quoted = any(value in event.text.casefold() for value in values) or call.tool in passage
            if len(words) >= SENTENCE_WORDS and name[0] in words and quoted:
                return True
    return False


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]
