"""Get the rest of an answer that the token limit cut off."""

from dataclasses import replace

import regex

from react.errors import ContextOverflow
from react.events import Message, Replied
from react.jobs import Job
from react.parser import Final, Retry
from react.parser.markers import without_thinking
from react.parser.write import split_tokens, write_final
from react.run import Run
from react.steps.model_call import call_model
from react.text.patterns import lazy_pattern

SHORTEST_OVERLAP = 10  # characters; fewer may be the same by chance

_LAST_WORDS = lazy_pattern(r"(?r)(?:(?<=\s)\S.{19,39}|.{1,20})\Z", regex.DOTALL)
_MARKER = lazy_pattern(r"(?is)\A(?:\s*Thought:.*?)?\s*Final Answer: ?")


def continue_answer(run: Run, replied: Replied, cut: Retry) -> Job[Final | Retry]:
    """Each request for more is a step. The model repeats its last words, which shows where to join."""
    answer = cut.text.rstrip() + replied.text[len(replied.text.rstrip()) :]
    while replied.truncated:
        if run.out_of_steps or not (found := _LAST_WORDS.search(answer[-80:].rstrip())):
            return replace(cut, text=answer)
        so_far = Message(role="assistant", content=split_tokens(write_final("", answer)))
        request = Message(role="user", content=run.templates.render("continue", last_words=found[0]))
        try:
            replied, _ = yield from call_model(run, "continue", [so_far, request])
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
