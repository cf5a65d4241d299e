"""Question, once, a value that came from neither the conversation nor a tool.

General knowledge is such a value too, so only what small models make up is questioned: an identifier that
another tool could look up, a percentage without its decimal point, a number from the worked example, a
figure given in place of a second lookup, and a slip in arithmetic.
"""

import functools
import unicodedata

from react.events import Call, Message, Observed, Rejected
from react.levers.figures import FEW, Figure, derived, figures, one_step
from react.levers.leads import finders, leads_for, leads_in_question, was_lookup
from react.parser import Actions, Final
from react.run import Run
from react.text.patterns import lazy_pattern

SMALL = 12  # counts, list numbers and months need no source
MOST_FIGURES = 40
NEAR_MISS = 0.1  # a figure this close to a sum or a product is taken for a slip
READ_CHARS = 20_000

_IDENTIFIER = lazy_pattern(r"(?:^|_)(?i:id|uuid|sku|isbn|ref|email|phone|account)$|(?<=\p{Ll})I[dD]$")
_KEY = lazy_pattern(r"\b\p{Lu}{1,6}-?\d{2,}+\b")  # such as LP-204
_PERCENTAGE = lazy_pattern(r"(?<![\d.])([1-9]\d?)\.(\d{1,3})\s?(?:[%％]|percent)")
_BASIS_POINTS = lazy_pattern(r"(?i)bps?$|basis")
_YEAR = lazy_pattern(r"1\d{3}|20\d\d")
_PUNCTUATION = lazy_pattern(r"[\W_]++")
_WORD = lazy_pattern(r"\p{Han}{2}|\p{L}{4,}")
_FILLER = {"about", "from", "given", "that", "their", "there", "this", "what", "which", "with", "your"}
_SPECIFIC = lazy_pattern(r"\d.*\d|[\p{L}_-]\d|@")


def unsourced(run: Run, outcome: Actions | Final) -> str | None:
    """The words that question the value, if there is one."""
    doubt = _doubt(run, outcome)
    if doubt and any(isinstance(e, Rejected) and e.fault == "unsourced" for e in run.events):
        return None
    return doubt


def _doubt(run: Run, outcome: Actions | Final) -> str | None:
    say = run.templates.render
    if isinstance(outcome, Final):
        figure = _stray_figure(run, outcome)
        return figure and say("unsourced_answer", value=figure, leads=leads_in_question(run))
    if percentage := _lost_point(run, outcome):
        return say("unsourced_percentage", value=percentage)
    if copied := _copied_from_example(run, outcome):
        return say("unsourced_example", value=copied)
    if invented := _invented_identifier(run, outcome):
        call, name, value = invented
        return say("unsourced_argument", value=value, leads=leads_for(run, call, [name]))
    return None


def _lost_point(run: Run, actions: Actions) -> str | None:
    """A percentage of the question, such as 3.25, that an argument has as 325."""
    for whole, fraction in _PERCENTAGE.findall(run.question[-READ_CHARS:]):
        digits = int(whole + fraction)
        names = [name for call in actions.calls for name, value in call.args.items() if value == digits]
        if any(not _BASIS_POINTS.search(name) for name in names) and str(digits) not in run.question:
            return f"{whole}.{fraction}"
    return None


def _copied_from_example(run: Run, actions: Actions) -> str | None:
    """A model that has followed the example's first step may follow the next. Learned values may recur."""
    if run.settings.examples is not True or not run.tried:
        return None
    written = " ".join(str(call.args) for call in actions.calls)[:READ_CHARS]
    for text in _figures_in(run.prompt.examples):
        used = text in written and any(figure.text == text for figure in figures(written))
        if used and not any(text in source for source in reversed(_told(run, run.transcript.messages))):
            return text
    return None


@functools.lru_cache(maxsize=8)
def _figures_in(example: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(figure.text for figure in figures(example) if figure.value > SMALL))


def _invented_identifier(run: Run, actions: Actions) -> tuple[Call, str, str] | None:
    for call in actions.calls:
        for name, value in call.args.items():
            text = str(value)[:80] if isinstance(value, int | str) else ""
            if _IDENTIFIER.search(name) and _SPECIFIC.search(text) and finders(run, call, name):
                core, seen = _core(text), reversed(_told(run, run.transcript.messages))
                if not any(core in _bare(source) for source in seen):
                    return call, name, text
    return None


def _core(identifier: str) -> str:
    """Its last digits, since `order 123` may rightly become `ORD-123`, and a phone number gain a prefix."""
    digits = "".join(filter(str.isdigit, identifier))
    return _bare(digits[-7:] if len(digits) >= 3 and "@" not in identifier else identifier)


def _told(run: Run, messages: list[Message]) -> list[str]:
    """The worked examples are no source: a value copied from them is made up."""
    system = run.prompt.messages[0]["content"].replace(run.prompt.examples, "")
    return [system, *(message["content"] for message in messages)]


def _stray_figure(run: Run, final: Final) -> str | None:
    """A number in the answer that was neither given, observed nor worked out, and is worth questioning."""
    answer = final.answer[:READ_CHARS]
    stated = figures(answer)
    observed = [event for event in run.events if isinstance(event, Observed)] if stated else []
    if not observed:
        return None  # plain chat
    results = "\n".join(event.text for event in observed)
    if all(figure.text in results for figure in stated):
        return None  # the usual case, which need not search the whole prompt for numbers
    told = _told(run, run.transcript.opening.messages)
    given = {figure.value for figure in figures(" ".join([*told, *(str(e.call.args) for e in observed)]))}
    claims = [figure for figure in stated if figure.value not in given][:MOST_FIGURES]
    if not (stray := [figure for figure in claims if figure.text not in results]):
        return None
    values = [figure.value for figure in figures(f"{run.question[-READ_CHARS:]} {results[-READ_CHARS:]}")]
    sizes = [size + 1 for e in observed[-FEW:] for size in map(e.text.count, ("\n", ", ", "}, "))]
    stray = _without(_without(stray, values + sizes), list(derived(values[-MOST_FIGURES:])))
    if stray and len(stray) == len(claims) and _stopped_halfway(run, answer, observed[-1]):
        return stray[0].text
    stray = [figure for figure in stray if figure.value > SMALL or not figure.value.is_integer()]
    if skipped := next((f.text for f in stray if _unused_tool_gives(run, observed, answer, f)), None):
        return skipped
    return stray[0].text if len(stray) == 1 and _is_slip(stray[0], values) else None


def _unused_tool_gives(run: Run, observed: list[Observed], answer: str, figure: Figure) -> bool:
    """Whether the words that lead up to the figure are those of a tool that was not called."""
    lead = _words(answer.partition(figure.text)[0][-120:].rpartition(". ")[2].rpartition("。")[2])
    unused = (tool for tool in run.prompt.described if all(e.call.tool != tool.name for e in observed))
    return any(len(lead & _words(f"{tool.name} {tool.description}") - _FILLER) > 1 for tool in unused)


def _stopped_halfway(run: Run, answer: str, last: Observed) -> bool:
    """The last result is a key for a further lookup, and the answer takes nothing from it."""
    result = last.text[:READ_CHARS] if was_lookup(run, last.call) else ""
    return bool(_KEY.search(result)) and not _words(answer) & _words(result) - _words(run.question)


def _is_slip(figure: Figure, values: list[float]) -> bool:
    """Round numbers and years lie near some sum or product by chance."""
    if len(values) > FEW or len(_bare(figure.text).strip("0")) < 3 or _YEAR.fullmatch(figure.text):
        return False
    return any(abs(exact - figure.value) < NEAR_MISS * exact for exact in one_step(values))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _without(stray: list[Figure], values: list[float]) -> list[Figure]:
    return [figure for figure in stray if not any(map(figure.matches, values))]


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())
