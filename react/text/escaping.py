"""Keep text from users, models and tools as text."""

import os

import regex

_SECRET = regex.compile(
    r"(?i)(?:[?&][\w-]{0,20}(?:key|appid|token|secret|password|signature)=|\bpassword=|\bbearer )"
    r"\K[^\s&'\"]++"
    r"|://[^\s/:@]{0,100}+:\K[^\s/@]++(?=@)"
    r"|\bsk-(?=[\w-]{0,40}\d)[\w-]{12,}+"
)
_CONTROL = regex.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """For a terminal: show control characters, which could move the cursor or retitle the window."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def without_secrets(text: str) -> str:
    """For an error message, which often quotes a URL or a header: blank out what is or looks like a key."""
    for name, value in os.environ.items():
        if len(value) >= 8 and name.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD")):
            text = text.replace(value, "***")
    return _SECRET.sub("***", text)
