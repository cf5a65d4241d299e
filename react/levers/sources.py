"""Question, once, a value that came from neither the conversation nor a tool.

General knowledge is such a value too, so only the two kinds that small models make up are questioned: an
identifier in an argument, and a number that stands in an answer where a tool's result should.
"""

import regex

from react.events import Observed, Rejected
from react.levers.figures import FEW, Figure, derived, figures, one_step
from react.parser import Actions, Final
from react.run import Run

SMALL = 12  # counts, list numbers and months need no source
MOST_FIGURES = 40
NEAR_MISS = 0.1

_IDENTIFIER = regex.compile(
    r"(?:^|_)(?i:id|uuid|sku|code|isbn|ref|reference|email|phone|account)$|\p{Ll}I[dD]$"
)
_SPECIFIC = regex.compile(r"\d.*\d|[\p{L}_-]\d|@")


def unsourced(run: Run, outcome: Actions | Final) -> str | None:
    """The words that question the value, if there is one."""
    value = (
        _invented_identifier(run, outcome) if isinstance(outcome, Actions) else _stray_figure(run, outcome)
    )
    if value is None or any(isinstance(e, Rejected) and e.fault == "unsourced" for e in run.events):
        return None
    template = "unsourced_argument" if isinstance(outcome, Actions) else "unsourced_answer"
    return run.templates.render(template, value=value, question=run.question)


def _invented_identifier(run: Run, actions: Actions) -> str | None:
    if len(run.prompt.tools) < 2:
        return None  # no other tool could have given it
    for call in actions.calls:
        for name, value in call.args.items():
            if (
                _IDENTIFIER.search(name)
                and isinstance(value, int | str)
                and _SPECIFIC.search(text := str(value)[:80])
            ):
                seen = [run.prompt.messages[0], *run.transcript.messages]
                if not any(_bare(text) in _bare(message["content"]) for message in reversed(seen)):
                    return text
    return None


def _stray_figure(run: Run, final: Final) -> str | None:
    stated = [f for f in figures(final.answer[:4000]) if f.value > SMALL or not f.value.is_integer()]
    observed = [event.text for event in run.events if isinstance(event, Observed)] if stated else []
    if not observed:
        return None  # plain chat
    told = " ".join(m["content"] for m in run.transcript.opening.messages) + run.prompt.messages[0]["content"]
    given = {figure.value for figure in figures(told)}
    claims = [figure for figure in stated if figure.value not in given][:MOST_FIGURES]
    stray = [figure for figure in claims if not any(figure.text in text for text in reversed(observed))]
    if not stray:
        return None
    values = [figure.value for text in (run.question, *observed) for figure in figures(text)]
    stray = _without(stray, values)
    values = values[-MOST_FIGURES:]
    stray = _without(stray, list(derived(values))) if stray else []
    if len(stray) == len(claims):
        return stray[0].text  # nothing in the answer comes from what was observed
    results = list(one_step(values)) if len(values) <= FEW else []
    return next((f.text for f in stray if any(abs(r - f.value) < NEAR_MISS * r for r in results)), None)


def _without(stray: list[Figure], values: list[float]) -> list[Figure]:
    return [figure for figure in stray if not any(map(figure.matches, values))]


def _bare(text: str) -> str:
    return text.casefold().replace("-", "").replace(" ", "").replace(",", "")
