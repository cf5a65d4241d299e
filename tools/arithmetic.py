"""A calculator that reads arithmetic as people and models write it. Nothing is evaluated as code."""

import decimal
import operator
import unicodedata
from collections.abc import Callable
from fractions import Fraction

import regex

from react import ToolError, tool
from react.prompting.templates import say

from .operations import (
    CONSTANTS,
    FUNCTIONS,
    MAX_DIGITS,
    PI,
    PRECISION,
    add,
    bounded,
    factorial,
    power,
    to_decimal,
)

MAX_LENGTH = 2000
MAX_DEPTH = 50

_SPELLINGS = [
    (regex.compile(pattern), plain)
    for pattern, plain in {
        r"[×·⋅∗]|\\times|\\cdot|(?<=[\d)%]\s*)x(?=\s*[\d(])(?<!^0x)|(?<=%\s*)of\b": "*",
        r"÷|\\div": "/",
        r"[−–]": "-",
        r"\*\*": "^",
        r"\b(?:math|np|numpy)\.|(?<=\d)_(?=\d)|=\s*\??\s*$": "",
        r"(?<=\b(?:max|mean|min|sum))\(\[([^][]*)\]\)": r"(\1)",
        r"\[": "(",
        r"\]": ")",
    }.items()
]
_SUPERSCRIPT = regex.compile(r"⁻?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = regex.compile(r"(?<![\d.])(?:(\d+) ?)?([¼-¾⅐-⅞])")
_GROUPED = regex.compile(r"(?<![\w.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_CURRENCY = regex.compile(r"\p{Sc}")
_PAIR_FUNCTIONS = ("comb", "perm", "pow")
_LIST_FUNCTIONS = ("gcd", "lcm", "max", "mean", "min", "sum", *_PAIR_FUNCTIONS)
_DATE = regex.compile(
    r"""(?<![\d.]) (?:
        [12]\d{3} (?<by>[-/]) [0-3]?\d \g<by> [0-3]?\d
      | [0-3]?\d (?<by>[-/]) [0-3]?\d \g<by> (?:[12]\d)?\d\d
      | (?:19|20)\d\d-1[012] | \d+[-/]0\d | (?<![\d,])0\d[-/]\d+
    ) (?![\d.%])""",
    regex.VERBOSE,
)
# With an operand after it, `%` is a remainder only if it stands evenly between two plain numbers.
_REMAINDER = regex.compile(r"(?<=\S)%(?=[0-9.])|(?<=\s)%(?=\s+[0-9.])")
_PERCENT_OR_REMAINDER = regex.compile(r"%\s*[\w.(√\p{Sc}]|\s%\s*[-+]\S")
_TOKEN = regex.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|[a-z]\w*|//|\S")
_PRODUCTS: dict[str, Callable[[Fraction, Fraction], Fraction | int]] = {
    "*": operator.mul,
    "/": operator.truediv,
    "//": lambda a, b: FUNCTIONS["floor"](a / b),
    "mod": lambda a, b: add(a, -b * FUNCTIONS["floor"](a / b)),
}
_SCALES = {"%": Fraction(1, 100), "°": PI / 180, "万": Fraction(10**4), "亿": Fraction(10**8)}


@tool(read_only=True)
def calculator(expression: str) -> str:
    """Work out an arithmetic expression: numbers, + - * / ^ % ( ), and functions like sqrt, log, round."""
    if len(expression) > MAX_LENGTH:
        raise ToolError(say("calculator.too_long", limit=MAX_LENGTH))
    with decimal.localcontext(PRECISION) as context:
        try:
            value = _Reader(_TOKEN.findall(_plain(expression))).whole()
            return _written(value, exact=not context.flags[decimal.Inexact])
        except ZeroDivisionError:
            raise ToolError(say("calculator.division_by_zero")) from None
        except (OverflowError, decimal.Overflow, decimal.Underflow):
            raise ToolError(say("calculator.out_of_range", limit=MAX_DIGITS)) from None
        except (ValueError, decimal.InvalidOperation):
            raise ToolError(say("calculator.undefined")) from None


def _plain(expression: str) -> str:
    """One spelling for each operator, and no thousands separators."""
    if misplaced := regex.search(r"(?<!log[₀-₉]*)[₀-₉]|(?<=\.\d*)[¼-¾⅐-⅞]|[①-⓿]", expression):
        raise ToolError(say("calculator.unexpected", token=repr(misplaced[0])))  # NFKC would make it a digit
    text = _VULGAR_FRACTION.sub(r"(0\1+\2)", _SUPERSCRIPT.sub(r"^(\g<0>)", expression))
    text = unicodedata.normalize("NFKC", text).lower().replace("⁄", "/")
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    if date := _DATE.search(text):
        raise ToolError(say("calculator.date", text=date[0]))
    if _PERCENT_OR_REMAINDER.search(text := _REMAINDER.sub(" mod ", text)):
        raise ToolError(say("calculator.ambiguous_percent"))
    text = _GROUPED.sub(_ungrouped, text)
    if odd := regex.search(r"\d+,0\d+", text):
        raise ToolError(say("calculator.ambiguous_commas", number=odd[0]))
    return _CURRENCY.sub(" ", text)


def _ungrouped(number: regex.Match[str]) -> str:
    """Among a function's arguments, a comma may also part two numbers."""
    before, after = number.string[: number.start()], number.string[number.end() :]
    first, *rest = number[0].split(",")
    function = _open_function(before)
    if function not in _LIST_FUNCTIONS or _CURRENCY.match(before.rstrip()[-1:]):
        return first + "".join(rest)
    if all(group.startswith("0") for group in rest) and not regex.search(r"\d,$", before):
        return first + "".join(rest)
    is_alone = len(rest) == 1 and regex.search(rf"{function}\s*\($", before) and after.startswith(")")
    if is_alone and (len(first) == 3 or function in _PAIR_FUNCTIONS):  # max(100,200)
        return number[0]
    raise ToolError(say("calculator.ambiguous_commas", number=number[0]))


def _open_function(text: str) -> str:
    """The name of the innermost call that is still open at the end of `text`."""
    names = [""]
    for name, bracket in regex.findall(r"([a-z]\w*+)?\s*+([()])", text):
        names = [*names, name or names[-1]] if bracket == "(" else names[:-1] or [""]
    return names[-1]


def _written(value: Fraction, exact: bool) -> str:
    """Every digit of an exact result that has an end; otherwise 15 significant ones, and at least cents."""
    if exact and value.denominator == 1:
        return str(value)
    number = to_decimal(value).normalize()
    ordinary = -10 < number.adjusted() < 30
    if not exact or len(number.as_tuple().digits) > 30:
        number = decimal.Context(prec=max(15, number.adjusted() + 3) if ordinary else 15).normalize(number)
    return f"{number:f}" if ordinary else f"{number:e}"


class _Reader:
    """Recursive descent: each method reads one level of precedence and returns its value."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = [*tokens, ""]
        self.position = 0
        self.depth = 0

    @property
    def next(self) -> str:
        return self.tokens[self.position]

    def take(self, *wanted: str) -> str:
        token = self.next if self.next in wanted else ""
        self.position += bool(token)
        return token

    def unexpected(self) -> ToolError:
        if not self.next:
            return ToolError(say("calculator.incomplete"))
        if self.next[0].isalpha():
            names = ", ".join([*FUNCTIONS, "pi", "e"])
            return ToolError(say("calculator.unknown_name", name=repr(self.next), names=names))
        return ToolError(say("calculator.unexpected", token=repr(self.next)))

    def whole(self) -> Fraction:
        value = self.sum()
        if self.next:
            raise self.unexpected()
        return value

    def sum(self) -> Fraction:
        value, is_share = self.product(), self.tokens[self.position - 1] == "%"
        is_share = is_share or value == 1
        while sign := self.take("+", "-"):
            start = self.position
            term = self.product()
            # A desk calculator makes 200 + 10% 220, and a spreadsheet 200.1.
            share = "".join(self.tokens[start : self.position])
            if regex.fullmatch(r"[\d.]+%|\([\d.]+%\)|\([^()]*\)%", share) and not is_share:
                raise ToolError(say("calculator.ambiguous_share", sign=sign, share=share))
            value = bounded(add(value, term if sign == "+" else -term))
        return value

    def product(self) -> Fraction:
        value, symbol = self.signed(), ""
        while self.next in (*_PRODUCTS, *CONSTANTS, *FUNCTIONS, "(", "√"):
            if (
                symbol in ("/", "//", "mod") and self.next not in _PRODUCTS
            ):  # 6/2(1+2) is 9 to some and 1 to others
                raise ToolError(say("calculator.ambiguous_product"))
            symbol = self.take(*_PRODUCTS) or "*"
            value = bounded(Fraction(_PRODUCTS[symbol](value, self.signed())))
        return value

    def signed(self) -> Fraction:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise ToolError(say("calculator.too_deep", limit=MAX_DEPTH))
        if sign := self.take("+", "-"):
            value = self.signed() * (-1 if sign == "-" else 1)
        elif self.take("√"):
            value = power(self.signed(), Fraction(1, 2))
        else:
            value = self.suffixed()
            if self.take("^"):
                value = power(value, self.signed())
        self.depth -= 1
        return bounded(value)

    def suffixed(self) -> Fraction:
        value = self.atom()
        if self.take("!"):
            return bounded(factorial(value))
        while suffix := self.take(*_SCALES):
            value *= _SCALES[suffix]
        return value

    def atom(self) -> Fraction:
        if self.take("("):
            value = self.sum()
            self.expect(")")
            return value
        if name := self.take(*FUNCTIONS):
            try:
                return bounded(Fraction(FUNCTIONS[name](*self.arguments())))
            except TypeError:
                raise ToolError(say("calculator.wrong_arguments", name=name)) from None
        if name := self.take(*CONSTANTS):
            return CONSTANTS[name]
        if not regex.match(r"\.?[0-9]", self.next):
            raise self.unexpected()
        number = self.take(self.next)
        if abs(int(number.partition("e")[2] or 0)) > MAX_DIGITS:
            raise OverflowError
        return bounded(Fraction(number))

    def arguments(self) -> list[Fraction]:
        self.expect("(")
        values = [self.sum()]
        while self.take(","):
            values.append(self.sum())
        self.expect(")")
        return values

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.unexpected()
