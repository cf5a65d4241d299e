"""The calculator's operations: exact on fractions where that is possible, and quick for any operand.

They run inside `decimal.localcontext(PRECISION)`, whose `Inexact` flag tells whether anything was rounded.
"""

import decimal
import functools
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

MAX_DIGITS = 1000
PRECISION = decimal.Context(prec=60, Emax=MAX_DIGITS, Emin=-MAX_DIGITS)
PRECISION.traps[decimal.Underflow] = True
_TRUSTED_DIGITS = 45  # the rest absorb rounding, so that 27^(1/3) is 3 and not 2.99...
_MAX_BITS = int(MAX_DIGITS * math.log2(10))


def to_decimal(x: Fraction) -> Decimal:
    return Decimal(x.numerator) / x.denominator


def _trusted(x: Decimal) -> Fraction:
    return Fraction(f"{x:.{_TRUSTED_DIGITS}g}")


def _bits(x: Fraction) -> int:
    return max(x.numerator.bit_length(), x.denominator.bit_length())


def bounded(x: Fraction) -> Fraction:
    """Round a fraction that has grown long. One that is out of range raises."""
    return x if _bits(x) <= _MAX_BITS else _trusted(to_decimal(x))


def add(a: Fraction, b: Fraction) -> Fraction:
    """What is left when two rounded numbers cancel is noise, as in sqrt(2)^2 - 2."""
    noise = decimal.getcontext().flags[decimal.Inexact] and abs(a + b) * 10 ** (_TRUSTED_DIGITS - 3) < abs(a)
    if noise and a + b and abs(a) > 10**27:  # or it may be a small term that the rounding hides
        raise OverflowError
    return Fraction(0) if noise else a + b


def power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator == 1 and (_bits(base) - 1) * abs(exponent) <= _MAX_BITS:
        return base**exponent.numerator
    if base == 0 and exponent < 0:
        raise ZeroDivisionError
    if abs(exponent) > 10**30:  # it would magnify the rounding of the base into the result
        raise OverflowError
    if base < 0 and exponent.denominator % 2:
        return (-1 if exponent.numerator % 2 else 1) * power(-base, exponent)
    return _trusted(to_decimal(base) ** to_decimal(exponent))


def _settled(x: Fraction) -> Fraction:
    """Before rounding, drop the noise of earlier rounding: floor(sqrt(2)^2) is 2."""
    inexact = decimal.getcontext().flags[decimal.Inexact] and abs(x) < 10**30
    return Fraction(f"{to_decimal(x):.{_TRUSTED_DIGITS - 5}g}") if inexact else x


def _whole(x: Fraction) -> int:
    if x.denominator != 1:
        raise ValueError
    return x.numerator


def _lcm(a: Fraction, b: Fraction) -> Fraction:
    return bounded(Fraction(math.lcm(_whole(a), _whole(b))))


def _permutations(n: Fraction, k: Fraction) -> Fraction:
    if k <= n and k * _bits(n) > 4 * _MAX_BITS:
        raise OverflowError
    return Fraction(math.perm(_whole(n), _whole(k)))


def _combinations(n: Fraction, k: Fraction) -> Fraction:
    if min(k, n - k) * _bits(n) > 16 * _MAX_BITS:
        raise OverflowError
    return Fraction(math.comb(_whole(n), _whole(k)))


def factorial(n: Fraction) -> Fraction:
    return _permutations(n, n)


def _log(x: Fraction, base: Fraction | None = None) -> Fraction:
    if x <= 0 or (base is not None and base <= 0):
        raise ValueError
    return _trusted(to_decimal(x).ln() / (1 if base is None else to_decimal(base).ln()))


def _round(x: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves round away from zero, as at school and in a spreadsheet."""
    scale = power(Fraction(10), Fraction(_whole(places)))
    return math.floor(_settled(abs(x) * scale) + Fraction(1, 2)) / scale * (-1 if x < 0 else 1)


def _sin(x: Fraction) -> Fraction:
    """Half turns are taken off exactly, so that sin(pi) is 0."""
    if abs(x) > 10**20:
        raise OverflowError
    turns = round(x / PI)
    angle = term = total = to_decimal(x - turns * PI)
    for n in range(2, 60, 2):  # Taylor's series, since a float would make sin(30°) less than a half
        if abs(term) < abs(total) / 10**60 or abs(angle) < 1e-30:
            break
        term *= -angle * angle / (n * (n + 1))
        total += term
    return _trusted(total) * (-1 if turns % 2 else 1)


def _cos(x: Fraction) -> Fraction:
    return _sin(x + PI / 2)


def _angle(y: Fraction, x: Fraction) -> Fraction:
    """Of the point (x, y): Newton's method takes a float's 15 digits to 45."""
    angle = Fraction(math.atan2(y, x))
    for _ in range(2):
        sine, cosine = _sin(angle), _cos(angle)
        angle += (y * cosine - x * sine) / (x * cosine + y * sine)
    return _trusted(to_decimal(angle)) if y or x < 0 else Fraction(0)


def _other_leg(x: Fraction) -> Fraction:
    return power(1 - x * x, Fraction(1, 2))


PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
CONSTANTS = {
    "pi": PI,
    "π": PI,
    "e": Fraction("2.71828182845904523536028747135266249775724709369995957496697"),
}
FUNCTIONS: dict[str, Callable[..., Fraction | int]] = {
    "abs": abs,
    "acos": lambda x: _angle(_other_leg(x), x),
    "asin": lambda x: _angle(x, _other_leg(x)),
    "atan": lambda x: _angle(x, Fraction(1)),
    "cbrt": lambda x: power(x, Fraction(1, 3)),
    "ceil": lambda x: math.ceil(_settled(x)),
    "comb": _combinations,
    "cos": _cos,
    "degrees": lambda x: x * 180 / PI,
    "exp": lambda x: _trusted(to_decimal(x).exp()),
    "factorial": factorial,
    "floor": lambda x: math.floor(_settled(x)),
    "gcd": lambda *xs: math.gcd(*map(_whole, xs)),
    "int": lambda x: math.trunc(_settled(x)),
    "lcm": lambda *xs: functools.reduce(_lcm, xs),
    "ln": lambda x: _log(x),
    "log": _log,
    "log10": lambda x: _log(x, Fraction(10)),
    "log2": lambda x: _log(x, Fraction(2)),
    "max": lambda *xs: max(xs),
    "mean": lambda *xs: Fraction(sum(xs), len(xs)),
    "min": lambda *xs: min(xs),
    "perm": _permutations,
    "pow": power,
    "radians": lambda x: x * PI / 180,
    "round": _round,
    "sin": _sin,
    "sqrt": lambda x: power(x, Fraction(1, 2)),
    "sum": lambda *xs: sum(xs),
    "tan": lambda x: _sin(x) / _cos(x),
}
