"""Of many tools, pick those whose words are nearest to the question's."""

import math
from collections import Counter
from collections.abc import Iterable

import regex

from react.schema.signature import descriptions
from react.tool import Tool

_WORD = regex.compile(r"\p{Han}|\p{Lu}?\p{Ll}++|\p{Lu}++(?!\p{Ll})|\d++")
STEM = 5  # letters; a crude stem that makes "converting" meet "convert"


class Shortlist:
    def __init__(self, tools: Iterable[Tool]) -> None:
        self._words = {tool: stems(_text_of(tool)) for tool in tools}
        used_by = Counter(word for words in self._words.values() for word in words)
        self._weight = {word: math.log(1 + len(self._words) / count) for word, count in used_by.items()}

    def nearest(self, question: str, count: int) -> tuple[Tool, ...]:
        """In the caller's order, so that like questions give like prompts."""
        asked = stems(question[:10_000])
        score = {
            tool: sum(self._weight[word] for word in words & asked) for tool, words in self._words.items()
        }
        best = set(sorted(score, key=score.__getitem__, reverse=True)[:count])
        return tuple(tool for tool in self._words if tool in best)


def _text_of(tool: Tool) -> str:
    fields = (f"{name} {text}" for name, text in descriptions(tool.parameters, tool.parameters))
    return " ".join([tool.name, tool.description, *(tool.parameters.get("properties") or ()), *fields])


def stems(text: str) -> set[str]:
    return {word.lower().removesuffix("s")[:STEM] for word in _WORD.findall(text)}
