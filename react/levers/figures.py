"""Find the numbers in a text, and tell whether one follows from others by simple arithmetic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from react.text.patterns import lazy_pattern

_FIGURE = lazy_pattern(r"(?<![\d.])(\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,18}+)(?:\.(\d{1,18}+))?")
_UNITS = (7, 12, 24, 60, 3600, 1.609344, 2.54, 3.28084, 2.20462, 1024, *(10**n for n in range(1, 10)))
FEW = 8  # of more numbers than this, two steps of arithmetic can make almost anything


@dataclass(frozen=True, slots=True)
class Figure:
    text: str
    value: float
    slack: float
    """How far off it may be through rounding."""

    def matches(self, value: float) -> bool:
        return abs(abs(value) - self.value) <= self.slack


def figures(text: str) -> list[Figure]:
    found = []
    for match in _FIGURE.finditer(text):
        whole, fraction = match[1].replace(",", ""), match[2] or ""
        zeros = 0 if fraction else min(len(whole) - len(whole.rstrip("0")), max(len(whole) - 2, 0))
        found.append(Figure(match[0], float(f"{whole}.{fraction}"), 0.501 * 10 ** (zeros - len(fraction))))
    return found


def one_step(values: Sequence[float]) -> Iterator[float]:
    """Sums, differences, products, ratios and percentages."""
    for a, b in permutations(values, 2):
        yield from _combined(a, b)


def derived(values: Sequence[float]) -> Iterator[float]:
    """All that a careful writer would work out without a tool."""
    for value in values:
        yield from (value * 9 / 5 + 32, (value - 32) * 5 / 9, 100 - value)
        for unit in _UNITS:
            yield from (value * unit, value / unit)
    yield from one_step(values)
    for stride in (1, 2, 3):  # the total and the mean of a list, or of a table's column
        for start in range(len(values)):
            total = 0.0
            for count, value in enumerate(values[start::stride], 1):
                total += value
                yield from (total, total / count)
    if len(values) <= FEW:
        for a, b, c in permutations(values, 3):
            for first in _combined(a, b):
                yield from _combined(first, c)


def _combined(a: float, b: float) -> tuple[float, ...]:
    ratios = (a / b, a / b * 100, (a - b) / b * 100) if b else ()
    return (a + b, a - b, a * b, a * b / 100, a * (1 + b / 100), a * (1 - b / 100), *ratios)
