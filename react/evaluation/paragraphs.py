"""A search tool over the paragraphs that come with a HotpotQA question."""

import math
from collections.abc import Mapping

import regex

from react.errors import ToolError
from react.tool import Tool, tool

RESULTS = 2
TITLE_WEIGHT = 3


def search_tool(paragraphs: Mapping[str, str]) -> Tool:
    """Rank by the query's words, the rare ones and those in a title counting most."""
    words = {title: _words(f"{title} {text}") for title, text in paragraphs.items()}

    def relevance(title: str, asked: set[str]) -> float:
        rarity = sum(
            math.log(1 + len(words) / sum(word in found for found in words.values()))
            for word in sorted(asked & words[title])
        )
        named = _words(title)
        return rarity + TITLE_WEIGHT * len(asked & named) / max(len(named), 1)

    @tool(read_only=True)
    def search(query: str) -> str:
        """Search Wikipedia and read the best-matching paragraphs.

        Args:
            query: A name, a title or a few keywords.
        """
        asked = _words(query)
        found = sorted((title for title in words if asked & words[title]), key=lambda t: -relevance(t, asked))
        if not found:
            raise ToolError("No paragraph has any of these words.")
        return "\n\n".join(f"[{title}] {paragraphs[title]}" for title in found[:RESULTS])

    return search


def _words(text: str) -> set[str]:
    return set(regex.findall(r"\w+", text.casefold()))
