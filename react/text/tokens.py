"""Estimate token counts with no tokenizer. The engine scales them by the usage that a server reports."""

from collections.abc import Iterable

from react.events import Message

PER_MESSAGE = 4  # the role and the chat template's separators

_DIGITS = b"0123456789"
_PUNCTUATION = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\n"


def count_tokens(text: str) -> int:
    """Weigh each class of character by what it costs in current multilingual tokenizers."""
    plain = text.encode("ascii", "ignore")
    digits = len(plain) - len(plain.translate(None, _DIGITS))
    marks = len(plain) - len(plain.translate(None, _PUNCTUATION))
    letters = len(plain) - digits - marks
    # Two-byte scripts such as Cyrillic cost about half of what Chinese does.
    extra_bytes = 0 if text.isascii() else len(text.encode("utf-8", "replace")) - len(text)
    return round(letters * 0.21 + digits * 0.75 + marks * 0.65 + extra_bytes * 0.35)


def count_messages(messages: Iterable[Message]) -> int:
    return sum(count_tokens(message["content"]) + PER_MESSAGE for message in messages)


def corrected(scale: float, estimate: int, reported: int) -> float:
    """What to multiply estimates by, now that a server has counted a prompt whose size we had estimated."""
    ratio = reported / estimate
    # A server that reports much less is counting only a part, and so tells us nothing.
    return min(ratio, 8) if ratio > 0.4 else max(scale, 1)


def head(text: str, tokens: int) -> str:
    """The start of `text` that fits in about `tokens`."""
    text = text[: max(tokens, 0) * 5]  # no character weighs less than a fifth of a token
    while text and (count := count_tokens(text)) > tokens:
        text = text[: len(text) * tokens // count]
    return text
