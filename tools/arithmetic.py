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
        r"[×·⋅∗]|\\times|\\cdot|(?<=[\d)]\s*)x(?=\s*[\d(])(?<!^0x)|(?<=%\s*)of\b": "*",
        r"÷|\\div": "/",
        r"[−–]": "-",
        r"\*\*": "^",
        r"(?<=\s)%(?=\s*-\S)|%(?=\s*[\w.(])": " mod ",
        r"\b(?:math|np|numpy)\.|[$¥€£]|(?<=\d)_(?=\d)|=\s*\??\s*$": "",
        r"(?<=\b(?:max|mean|min|sum))\(\[([^][]*)\]\)": r"(\1)",
        r"\[": "(",
        r"\]": ")",
    }.items()
]
_SUPERSCRIPT = regex.compile(r"⁻?[⁰¹²³⁴-⁹]+")
_VULGAR_FRACTION = regex.compile(r"(\d*)([¼-¾⅐-⅞])")
_GROUPED = regex.compile(r"(?<![\w.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_LIST_FUNCTION = regex.compile(r"\b(?:comb|gcd|lcm|max|mean|min|perm|pow|sum)\b")
_TOKEN = regex.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|[a-z]\w*|//|\S")
_PRODUCTS: dict[str, Callable[[Fraction, Fraction], Fraction | int]] = {
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "mod": operator.mod,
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
    text = _VULGAR_FRACTION.sub(r"(0\1+\2)", _SUPERSCRIPT.sub(r"^(\g<0>)", expression))
    text = unicodedata.normalize("NFKC", text).lower().replace("⁄", "/")
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)

    def ungrouped(number: regex.Match[str]) -> str:
        if ",0" in number[0] or not _LIST_FUNCTION.search(text):
            return number[0].replace(",", "")
        if ", " in text:
            raise ToolError(say("calculator.ambiguous_commas", number=number[0]))
        return number[0]

    return _GROUPED.sub(ungrouped, text)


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
            if self.tokens[start + 1 : self.position] == ["%"] and not is_share:
                share = f"{self.tokens[start]}%"
                raise ToolError(say("calculator.ambiguous_share", sign=sign, share=share))
            value = bounded(add(value, term if sign == "+" else -term))
        return value

    def product(self) -> Fraction:
        value, symbol = self.signed(), ""
        while self.next in (*_PRODUCTS, *CONSTANTS, *FUNCTIONS, "(", "√"):
            if symbol == "/" and self.next not in _PRODUCTS:  # 6/2(1+2) is 9 to some and 1 to others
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
