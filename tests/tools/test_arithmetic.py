import math
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react import ToolError
from react.tools import calculator

RESULTS = {
    "0.1 + 0.2": "0.3",
    "1.1 * 1.1": "1.21",
    "2 + 3 * 4": "14",
    "10 / 4": "2.5",
    "2 / 3": "0.666666666666667",
    "1 / 3 * 3": "1",
    "floor(1 / 3 * 3)": "1",
    "7 // 2": "3",
    "2^10 + 1": "1025",
    "2 ** 3 ** 2": "512",
    "-2^2": "-4",
    "2^-2": "0.25",
    "2^100": "1267650600228229401496703205376",
    "12345678901234567.89 + 0.01": "12345678901234567.9",
    "1000000000000000 / 3": "333333333333333.33",
    "1e3 + 007": "1007",
    "1e-20 / 3": "3.33333333333333e-21",
    "sqrt(144)": "12",
    "math.sqrt(2)": "1.4142135623731",
    "sqrt(2)^2 - 2": "0",
    "sqrt(10^40)": "100000000000000000000",
    "√16 + 3²": "13",
    "27^(1/3)": "3",
    "(-8)^(1/3)": "-2",
    "(1 + 1e-12)^1e12": "2.71828182845769",
    "1000 * (1 + 0.05/365)^(365*30)": "4481.22868852452",
    "exp(200)": "7.22597376812575e+86",
    "floor(log(1000, 10))": "3",
    "ln(e) + log2(8) + log10(100)": "6",
    "sin(pi)": "0",
    "sin(30°) + cos(radians(60))": "1",
    "tan(pi/4)": "1",
    "2pi": "6.28318530717959",
    "2(3 + 4)": "14",
    "5! + factorial(0)": "121",
    "lcm(4, 6, 10) + gcd(12, 18)": "66",
    "comb(52, 5)": "2598960",
    "round(2.675, 2)": "2.68",
    "round(-2.5)": "-3",
    "round(1250, -2)": "1300",
    "6 × 7 ÷ 2 − 1": "20",
    "3 x 4": "12",
    "（１＋２）＊３＝": "9",
    "1½ * 2": "3",
    "100万 * 3.25%": "32500",
    "$1,234,567.50 * 2": "2469135",
    "max(100,200)": "200",
    "max(1,000, 950)": "1000",
    "round(1,234.567, 2)": "1234.57",
    "sum([1, 2, 3]) + mean(1, 2)": "7.5",
    "15% of 200": "30",
    "200 * 15%": "30",
    "200 * (1 - 20% - 5%)": "150",
    "50% - 3": "-2.5",
    "10 % 3": "1",
    "10%4": "2",
    "10 mod -3": "-2",
    "20% x 150": "30",
    "sum($1,200,$950) + max(€1,200)": "3350",
    "max(1, 2) + 1,200": "1202",
    "pow(2,100) / 2^100": "1",
    "1 ½ * 2": "3",
    "log₂(8)": "3",
    "100/5/2 - 2026 - 3 - 15": "-2034",
    "floor(sqrt(2)^2) + ceil(sqrt(3)^2) + sqrt(2)^2 // 1": "7",
    "sin(30°) - 0.5": "0",
    "floor(degrees(acos(0.5))) + degrees(asin(-1) + atan(1) + acos(-1) + acos(1))": "195",
}


@pytest.mark.parametrize(("expression", "result"), RESULTS.items())
def test_results(expression, result):
    assert calculator(expression) == result


def test_long_whole_numbers_keep_every_digit():
    assert calculator("2^3000") == str(2**3000)
    assert calculator("400!") == str(math.factorial(400))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        *[
            (huge, "too large or too small")
            for huge in [
                "9**9**9",
                "0.5^1e900",
                "1e999999999999999999999",
                "10^999 * 10^999",
                "exp(1e9)",
                "(1 + 1e-100)^1e100",
                "lcm(1e999, 1e999 + 1, 7)",
                "99999999!",
                "comb(1e900, 1e800)",
                "round(1, 1e9)",
                "sin(1e300)",
            ]
        ],
        ("1 / 0", "Division by zero"),
        ("0^-1", "Division by zero"),
        ("5 % 0", "Division by zero"),
        ("tan(pi/2)", "Division by zero"),
        ("sqrt(-1)", "undefined"),
        ("log(0)", "undefined"),
        ("2.5!", "undefined"),
        ("5!!", "Unexpected '!'"),
        ("sqrt(1, 2)", "number of arguments"),
        ("", "incomplete"),
        ("(1 + 2", "incomplete"),
        ("3,5 + 1", "Unexpected ','"),
        ("1 000 + 1", "Unexpected '000'"),
        ("1.2.3", "Unexpected '.3'"),
        ("max(1,200, 950)", "one number or several"),
        *[
            (text, "one number or several")
            for text in ("sum(1,200,950)", "max(1,200)", "sum([1,000,950])", "sum(1,20,000)", "sum(1,00,000)")
        ],
        *[
            (text, "percentage or a remainder")
            for text in (
                "20% (150+50)",
                "15%(200)",
                "20 % (9)",
                "20% 150",
                "20 % $150",
                "9 * 15 % -100",
                "5%pi",
            )
        ],
        *[
            (text, "looks like a date")
            for text in ("2027-03-15 - 1", "2027/3/15", "15/3/2027 + 30", "3-15-27", "2027-11", "03/15")
        ],
        ("200 - (10%)", "ambiguous"),
        ("10₂", "Unexpected"),
        ("5$3", "Unexpected"),
        ("asin(2)", "undefined"),
        ("10^50 + sqrt(2) - 10^50", "too large"),
        ("200 + 10%", r"\* \(1 \+ 10%\)"),
        ("1/2pi", "ambiguous"),
        ("0x10", "Unknown name"),
        ("5 km * 2", "Unknown name 'km'.*sqrt"),
        ("__import__('os')", "Unexpected"),
        ("(" * 60 + "1" + ")" * 60, "nested"),
        ("1+" * 1000 + "1", "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals(expression, message):
    with pytest.raises(ToolError, match=message):
        calculator(expression)


def combined(parts):
    def join(left, symbol, right):
        (a, x), (b, y) = left, right
        value = {"+": x + y, "-": x - y, "*": x * y, "/": x / y if y else None}[symbol]
        return left if value is None else (f"({a}) {symbol} ({b})", value)

    return st.builds(join, parts, st.sampled_from("+-*/"), parts)


NUMBERS = st.decimals(-(10**7), 10**7, places=2).map(lambda number: (f"{number:,}", Fraction(number)))


@settings(derandomize=True, deadline=None)
@given(st.recursive(NUMBERS, combined, max_leaves=8))
def test_it_agrees_with_exact_fractions(case):
    expression, value = case
    assert abs(Fraction(calculator(expression)) - value) <= abs(value) / 10**14


PIECES = [
    *"0129.,+-*/^%!()√²½°e ",
    "1e999",
    "sqrt(",
    "log(",
    "round(",
    "perm(",
    "comb(",
    "asin(",
    "lcm(",
    "pi",
]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join) | st.text(max_size=8))
def test_anything_gives_a_number_or_a_message(expression):
    with suppress(ToolError):
        assert not math.isnan(float(calculator(expression)))
