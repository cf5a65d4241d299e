"""A write's values have a source: the user, the instructions, the schema, a result, or sums on those.

A value that has none is questioned. A capable model that stands by it gets it through. A small one repeats
anything, so there the user is asked.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product
from typing import Any

import regex

from react.events import Call, Completed, Finished, Observed, Summarised
from react.jobs import Job
from react.levers.base import Lever, Objection, held_before, say_to_user
from react.levers.checks import check
from react.levers.lookups import lookups
from react.run import Run
from react.schema.signature import descriptions
from react.steps.approval import undecided
from react.text.numbers import numerals

SHORT = 6  # words; a longer text is one that the model composed, and needs no source
FEW = 12  # of more numbers than this, one step of arithmetic can make almost anything
GIVEN_ODDS = 0.3
UNITS = (7, 12, 24, 60, 100, 1000, 3600)

_ADDRESS = regex.compile(r"[\w.+-]{1,64}+@[\w.-]++|(?<=://)[\w.-]++", regex.ASCII)
_MOMENT = regex.compile(r"\d{1,4}([-/])\d\d?\1\d{1,4}|(?:T|\b)\d\d?:\d\d[\d:.+Z-]*+")
_CODE = regex.compile(r"[(){}*=;|]|\d ?[+/^] ?\d")
_DIGITS = regex.compile(r"\d++(?:\.\d++)?")
_IN_A_NAME = regex.compile(
    r"(?<![a-z\d])(?!T\d)[a-z]{1,3}-?\d\d?(?!\d)", regex.IGNORECASE
)  # B14 gives no amount
_GROUPED = regex.compile(r"\d{1,3}(?:[. ']\d{3})++(?:,\d++)?|\d++,\d++")
_WITHIN_NUMBER = regex.compile(r"(?<=\d)\.?\d|(?<=\d\.)\d")
_WORD = regex.compile(r"\p{Han}|[^\W\d_]++")


class Sources(Lever):
    def guard(self, run: Run, call: Call) -> Job[Objection | None]:
        if run.is_lookup(call.tool) or (undecided(run, call) and not run.small):
            return None
        if not (found := (yield from _first_unsourced(run, call))):
            return None
        name, value = found
        if held_before(run, call, "unsourced"):
            question = say_to_user(run, "unsourced", call=call, name=name, value=value)
            return Objection("unsourced", question=question) if run.small else None
        allowed = (yield from lookups(run)) if run.small else None
        words = run.templates.render("held/unsourced", name=name, value=value, may_insist=not run.small)
        return Objection("unsourced", words, allowed)


def _first_unsourced(run: Run, call: Call) -> Job[tuple[str, Any] | None]:
    tool, known = run.tools[call.tool], _Known(run, call)
    values = [(name, value) for name, given in call.args.items() for value in _leaves(given)]
    values = [(name, value) for name, value in values if value != tool.defaults.get(name)]
    verdicts = [known.has(value) for _, value in values]
    if False in verdicts:
        return values[verdicts.index(False)]
    for (name, value), verdict in zip(values, verdicts, strict=True):
        if verdict is None and run.small:  # structure cannot tell, as with "a mug" or "tomorrow"
            about = dict(descriptions(tool.parameters, tool.parameters)).get(name, "")
            said = known.said[-3:]
            odds = yield from check(run, "given", name, said=said, name=name, about=about, value=value)
            if odds.get("yes", 1) < GIVEN_ODDS:
                return name, value
    return None


def _leaves(value: Any) -> Iterator[str | float]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value


@dataclass(frozen=True)
class _Text:
    text: str
    echoes: str = ""
    """The arguments of the call that gave it. A tool that repeats a guess does not make it true."""

    def holds(self, piece: str) -> bool:
        return _occurs(piece, self.text) and not _occurs(piece, self.echoes)

    @property
    def numbers(self) -> list[float]:
        echoed = set(_numbers(self.echoes))
        return [number for number in _numbers(self.text) if number not in echoed]


class _Known:
    """All that a call may take a value from."""

    def __init__(self, run: Run, call: Call) -> None:
        self._run, self._tool = run, run.tools[call.tool]
        self.said = run.root.questions  # a sub-agent's question is only a model's words

    @property
    def _texts(self) -> Iterator[_Text]:
        """The likeliest first, since the search usually ends there."""
        run, tool = self._run, self._tool
        yield _Text(self.said[-1])
        yield from _results(run)
        yield from map(_Text, self.said[:-1])
        yield from map(_Text, {run.prompt.instructions, run.root.prompt.instructions})
        for event in run.root.history:
            match event:
                case Finished(answer=text) | Summarised(summary=text, scope="turns"):  # the user has seen it
                    yield _Text(text)
        yield from map(_Text, _stated(tool.parameters, ("enum", "const", "default")))
        if not run.small:  # which copies any sample that it is shown
            yield from map(
                _Text, [*_stated(tool.parameters, ("description",)), tool.description, str(tool.examples)]
            )

    def has(self, value: str | float) -> bool | None:
        """None where only the meaning of the user's words could tell."""
        if not isinstance(value, str):
            return self._has_number(abs(value)) or (None if value in (0, 1) else False)
        if not all(self._holds(_plain(address)) for address in _ADDRESS.findall(value)):
            return False
        if len(_WORD.findall(value)) > SHORT or _CODE.search(value) or self._holds(_plain(value).strip()):
            return True
        rest = _MOMENT.sub(" ", _ADDRESS.sub(" ", value))
        if not all(map(self._has_digits, _DIGITS.findall(rest.replace(",", "")))):
            return False
        if _MOMENT.search(value):
            return None
        words = [_plain(word) for word in _WORD.findall(rest) if len(word) > 2 or not word.isascii()]
        return True if value and all(map(self._holds, words)) else None

    def _holds(self, piece: str) -> bool:
        return bool(piece) and any(text.holds(piece) for text in self._texts)

    def _has_digits(self, digits: str) -> bool:
        """`order 123` may rightly become `ORD-123`, and a phone number gain a prefix and lose its spaces."""
        if len(digits) >= 7 and any(
            digits[-7:] in regex.sub(r"[ ()./-]", "", t.text) and digits not in t.echoes for t in self._texts
        ):
            return True
        return (
            digits in [str(self._run.prompt.today.year)]
            or self._holds(digits)
            or self._has_number(float(digits))
        )

    def _has_number(self, number: float) -> bool:
        if any(number in text.numbers for text in self._texts):
            return True
        return any(abs(abs(value) - number) < 0.00501 for value in self._worked_out())

    def _worked_out(self) -> Iterator[float]:
        """Operands must belong together: one is the user's, or both are in one short result."""
        said = [number for text in self.said[-2:] for number in _numbers(text)][-FEW:]
        results = [numbers for text in islice(_results(self._run), 3) if len(numbers := text.numbers) <= FEW]
        for number in said:
            yield from (number * unit for unit in UNITS)
            yield from (number / 100, number / 60, number + 12 if number < 12 else number)  # as in "1 pm"
        for numbers in (said, *results):
            yield sum(numbers)
            for a, b in combinations(numbers, 2):
                yield from _combined(a, b) if numbers is said else (a + b, a * b)
        for a, b in product(said, (number for numbers in results for number in numbers)):
            yield from _combined(a, b)
        if len(said) <= 5:
            yield from (a * b + c for a, b in combinations(said, 2) for c in said if c not in (a, b))


def _results(run: Run) -> Iterator[_Text]:
    """The newest first, and then those that the agents above it have seen."""
    for event in reversed(run.history):
        match event:
            case Observed(call, text, "ok" | "error") | Completed(call, text):
                yield _Text(text, str(list(call.args.values())))
    if run.parent:
        yield from _results(run.parent)


def _combined(a: float, b: float) -> tuple[float, ...]:
    shares = (a * b / 100, a * (1 + b / 100), a * (1 - b / 100), b * (1 + a / 100), b * (1 - a / 100))
    return (a + b, a - b, a * b, *shares, *((a / b, b / a) if a and b else ()))


def _stated(schema: Any, keywords: tuple[str, ...]) -> Iterator[str]:
    for key, value in schema.items() if isinstance(schema, dict) else enumerate(schema):
        if key in keywords and not isinstance(value, dict):
            yield str(value)
        elif isinstance(value, dict | list):
            yield from _stated(value, keywords)


def _numbers(text: str) -> tuple[float, ...]:
    """In digits, in words, and as other languages group them."""
    text = unicodedata.normalize("NFKC", text)
    found = [abs(float(numeral.value)) for numeral in numerals(text)]
    found += map(float, _DIGITS.findall(_IN_A_NAME.sub(" ", text)))
    found += (float(regex.sub(r"[. ']", "", digits).replace(",", ".")) for digits in _GROUPED.findall(text))
    return tuple(dict.fromkeys(found))


def _occurs(piece: str, text: str) -> bool:
    """Not as part of a longer number: 104 is not in 1042."""
    text, at = _plain(text), -1
    while (at := text.find(piece, at + 1)) >= 0:
        if not (_WITHIN_NUMBER.match(text, at) or _WITHIN_NUMBER.match(text, at + len(piece))):
            return True
    return False


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
