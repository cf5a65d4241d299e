"""Find the numbers in a sentence: in digits, English words or Chinese characters."""

from decimal import Decimal
from typing import NamedTuple

import regex

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: value * 10 for value, word in enumerate(_TENS.split(), 2)},
    **{character: value for value, character in enumerate("零一二三四五六七八九")},
    "两": 2,
}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}

_WORD = "(?:{})\\b".format("|".join(word for word in _UNITS | _SCALES if word.isascii()))
_NUMBER = regex.compile(
    rf"""
    # Dates, times, versions and codes such as KT-418 hold digits but are no numbers.
      (?: \d{{4}}-\d\d-\d\d | \d\d?(?::\d\d)+ | \d++(?:\.\d++){{2,}}
        | (?<![a-z])(?!(?:usd|eur|gbp|cny|rmb)\d)[a-z]++[-_]?\d[a-z\d]*+(?:\.\d++)*+ ) (*SKIP)(*FAIL)
    | (?P<minus>(?<![a-z\d)%-])-\p{{Sc}}?)?
      (?P<digits>\d{{1,3}}(?:,\d{{3}})++(?!\d)(?:\.\d++)? | \d++(?:\.\d++)? | (?<![\w.])\.\d++)
      (?:\ ?(?P<scale>(?:thousand|million|billion)\b|[万亿]))?
    | \b{_WORD}(?:(?:[\ -]|(?<=hundred|thousand)\ and\ ){_WORD}){{0,12}}
    | [零一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{{0,20}}
    """,
    regex.VERBOSE | regex.IGNORECASE,
)


class Numeral(NamedTuple):
    value: Decimal
    start: int
    end: int
    in_digits: bool


def numerals(text: str) -> list[Numeral]:
    return [Numeral(_value(found), *found.span(), bool(found["digits"])) for found in _NUMBER.finditer(text)]


def _value(found: regex.Match[str]) -> Decimal:
    if found["digits"]:
        scale = _SCALES.get((found["scale"] or "").casefold(), 1)
        return Decimal(found["digits"].replace(",", "")) * (-scale if found["minus"] else scale)
    terms: list[int] = []
    for word in regex.findall(r"\p{Han}|\p{Latin}+", found[0].casefold()):
        if word in _SCALES:
            # A scale multiplies the smaller terms before it: "two hundred five thousand".
            smaller = sum(term for term in terms if term < _SCALES[word])
            terms = [term for term in terms if term >= _SCALES[word]] + [(smaller or 1) * _SCALES[word]]
        elif word in _UNITS:
            terms.append(_UNITS[word])
    return Decimal(sum(terms))
