"""Get the rest of a reply that is not whole: an answer that was cut off, or a mere promise to act."""

from dataclasses import replace

import regex

from react.errors import ContextOverflow, ModelError
from react.events import Message, Replied
from react.jobs import Job
from react.parser import Final, Outcome, Retry, parse
from react.parser.markers import FINAL_ANSWER, THOUGHT, without_thinking
from react.parser.write import split_tokens, write_final
from react.run import Run
from react.steps.model_call import call_model

SHORTEST_OVERLAP = 10  # characters; fewer may be the same by chance
LONGEST_PROMISE = 160  # characters

_LAST_WORDS = regex.compile(r"(?r)(?:(?<=\s)\S.{19,39}|.{1,20})\Z", regex.DOTALL)
_WORD = regex.compile(r"\d+|\p{Han}{2}|\p{L}{4,}")
_MARKER = regex.compile(rf"(?is)\A(?:\s*{THOUGHT}.*?)?\s*{FINAL_ANSWER} ?")


def complete_reply(run: Run, replied: Replied, retry: Retry) -> Job[Outcome]:
    if retry.fault == "cut_off_answer":
        return (yield from _continue_answer(run, replied, retry))
    if retry.fault == "prose":
        return (yield from _follow_up(run, replied, retry.text.strip()))
    return retry


def _follow_up(run: Run, replied: Replied, text: str) -> Job[Outcome]:
    """A reply with no marker is the answer, unless it is like "One moment", in whatever language.

    Only the model knows which it meant. So a short one that asks nothing and reports nothing gets a chance
    to be followed by a call.
    """
    found = " ".join(outcome.text for outcome in run.taken[-1].observed) if run.taken else ""
    reports = any(
        word in found and word not in run.question for word in _WORD.findall(text[:LONGEST_PROMISE])
    )
    answers = reports or len(text) > LONGEST_PROMISE or text.endswith(("?", "？", "؟"))
    if answers or not run.offered.tools or replied.purpose != "step" or run.out_of_steps:
        return Final(text)
    try:
        more = yield from _ask_for_more(run, text, run.templates.render("unmarked"))
    except ModelError:  # nothing is lost: there is an answer already
        return Final(text)
    outcome = parse(more.text, run.offered.tools, more.truncated)
    return Final(text) if isinstance(outcome, Retry) and outcome.fault in ("prose", "empty") else outcome


def _ask_for_more(run: Run, so_far: str, request: str) -> Job[Replied]:
    extra = [Message(role="assistant", content=split_tokens(so_far)), Message(role="user", content=request)]
    return call_model(run, "continue", run.prompt.messages + run.transcript.messages + extra)


def _continue_answer(run: Run, replied: Replied, cut: Retry) -> Job[Final | Retry]:
    """Each request for more is a step. The model repeats its last words, which shows where to join."""
    answer = cut.text.rstrip() + replied.text[len(replied.text.rstrip()) :]
    while replied.truncated:
        if run.out_of_steps or not (found := _LAST_WORDS.search(answer[-80:].rstrip())):
            return replace(cut, text=answer)
        request = run.templates.render("continue", last_words=found[0])
        try:
            replied = yield from _ask_for_more(run, write_final("", answer), request)
        except ContextOverflow:
            return replace(cut, text=answer)
        rest = without_thinking(replied.text)
        if not rest.strip() and not replied.truncated:
            return replace(cut, text=answer)
        answer = _joined(answer, rest, found[0])
    return Final(answer.strip())


def _joined(answer: str, rest: str, last_words: str) -> str:
    rest, marked = _MARKER.subn("", rest)
    ending = answer.rstrip()[-200:]
    overlaps = (ending[start:] for start in range(len(ending) - SHORTEST_OVERLAP))
    for repeated in (answer.strip(), last_words.strip(), *overlaps):
        if rest.lstrip().startswith(repeated):
            return answer.rstrip() + rest.lstrip().removeprefix(repeated)
    if len(answer) > 60 and rest.lstrip().startswith(answer[:60]):
        return rest  # it began again, in other words
    between_words = marked and answer[-1].isascii() and not answer[-1].isspace() and rest[:1].isalnum()
    return f"{answer} {rest}" if between_words else answer + rest
