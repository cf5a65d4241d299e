"""Keep text from users, models and tools as text."""

import os

from react.text.patterns import lazy_pattern

_MARKER_LINE = lazy_pattern(
    r"[\n\r\v\f\x85\u2028\u2029]\K[\h\p{Cf}*_#`-]*+"
    r"(?i:thought|action|observation|final[\h_]*+answer|思考|行动|动作|观察|最终答案)"
    r"[\h_\d]*+(?i:input|输入)?+[\h\d*_`]*+[:：]"
)
_TEMPLATE_TOKEN = lazy_pattern(
    r"<(?=[|｜][^\s<>]{1,40}>|[^\s<>]{1,40}[|｜]>|</?SYS>>"
    r"|/?(?:s|think|tool_call|tool_response|start_of_turn|end_of_turn|bos|eos)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|THINK)\])"
)
_SECRET = lazy_pattern(
    r"(?i)(?:[?&][\w-]{0,20}(?:key|appid|token|secret|password|signature)=|\bpassword=|\bbearer )"
    r"\K[^\s&'\"]++"
    r"|://[^\s/:@]{0,100}+:\K[^\s/@]++(?=@)"
    r"|\bsk-(?=[\w-]{0,40}\d)[\w-]{12,}+"
)
_HAN, _KANA = lazy_pattern(r"\p{Han}"), lazy_pattern(r"[\p{Hiragana}\p{Katakana}]")
_CONTROL = lazy_pattern(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def defuse(text: str) -> str:
    """For a prompt: quote the lines that would pass for ours, and split chat-template tokens."""
    # Searching for a line break is ten times quicker than testing each place for the start of a line.
    return split_tokens(_MARKER_LINE.sub(lambda line: f"> {line[0]}", f"\n{text}")[1:])


def split_tokens(text: str) -> str:
    """Put a space into anything like `<|im_end|>`, which a server would turn into a real token."""
    return _TEMPLATE_TOKEN.sub(lambda opening: f"{opening[0]} ", text)


def without_thinking(reply: str) -> str:
    """For a reply that is not parsed: drop what is in think tags, closed or not."""
    return reply.rpartition("</think>")[2].partition("<think>")[0]


def is_chinese(text: str) -> bool:
    """Written in Chinese, and not just quoting some."""
    start = text[:200]
    return not start.isascii() and len(_HAN.findall(start)) > len(start) / 4 and not _KANA.search(start)


def printable(text: str) -> str:
    """For a terminal: show control characters, which could move the cursor or retitle the window."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def encodable(text: str) -> str:
    """Replace lone surrogates, which no request, file or database can hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_secrets(text: str) -> str:
    """For an error message, which often quotes a URL or a header: blank out what is or looks like a key."""
    for name, value in os.environ.items():
        if len(value) >= 8 and name.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD")):
            text = text.replace(value, "***")
    return _SECRET.sub("***", text)
