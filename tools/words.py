"""Count words, in scripts with and without spaces."""

import regex

from react import tool

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー]&&[\p{L}\p{N}]]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--{_UNSPACED}]++"
_JOINER = r"[-'’.@]|(?<=\d)[,:](?=\d)"
_WORD = regex.compile(rf"{_UNSPACED}|(?!\p{{M}}){_LETTERS}(?:(?:{_JOINER}){_LETTERS})*+", regex.VERSION1)
_CHARACTER = regex.compile(r"\X")


@tool(read_only=True)
def word_count(text: str) -> dict[str, int]:
    """Count the words and characters of a text. Each Chinese character counts as one word."""
    return {
        "words": sum(1 for _ in _WORD.finditer(text)),
        "characters": sum(1 for _ in _CHARACTER.finditer(text)),
    }
