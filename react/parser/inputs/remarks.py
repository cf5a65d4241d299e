"""Tell an unquoted value from the model's remarks about it. Only the wording can show which is which."""

import regex

from react.parser.markers import FLAGS
from react.text.patterns import Match, lazy_pattern

REMARK = lazy_pattern(
    r"[(*_]?(?i:I(?:'ll|’ll|'m|\ will|\ am|\ need|\ should|\ expect|\ hope)"
    r"|Let(?:'s|\ me|\ us)|We(?:'ll|\ will)"
    r"|(?:This|That|The\ results?)\ (?:will|should|query|search|gives|returns)"
    r"|Note:|(?:Now|Then|Next),?\ (?:I|we|let|compare|check)"
    r"|(?:Once|After|(?-i:When))\ (?:I|we|the|that|this|it)"
    r"|Please\ wait|a?waiting(?=\ (?:for|on|the)|[.…]))(?!\w)"
    r"|[（(]?(?:我将|我会|等待|请稍|接下来|然后我|拿到结果|注[:：])"
)
"""How a model starts to talk about the call that it has just written."""

CODE_START = lazy_pattern(
    r"(?:select|with|insert|update|delete|create|alter|drop|explain|pragma|import|from|def|class)\s|--|\#",
    FLAGS,
)
# A line that reads as a sentence, and not as SQL or Python.
_PROSE_LINE = lazy_pattern(
    r"\p{L}.*+(?<=\p{Ll}[.!]\s{0,9})|(?:OK|Done)\s*+$|which\ "
    r"|(?!(?i:select|from|where|join|left|right|inner|group|order|having|and|or|on|set|union)\b)"
    r"(?:\p{Lu}[\p{Ll}'’]*+(?:,?\ \p{Ll}|[.!:])|\p{Han}|[(\[*_]\p{L}++\ \p{Ll}++[\ )\]]"
    r"|[a-z]++(?:\ (?!as\ |in\ |is\ |or\ |and\ |from\ |by\ |then\ )[a-z']++){3,}+[.!]?\r?$|=\ )"
)
_KEYWORDS = (
    "select|with|insert|update|delete|create|alter|drop|from|where|join|left|inner|group|order|having|limit"
    "|union|set|values|and|or|begin|commit|end|import|def|class|for|while|if|elif|else|try|except|async|assert"
)
# After an empty line or a `;`, only what is plainly more code goes on with the input.
_STATEMENT = lazy_pattern(
    rf"[\h)}}@]|--|\#\ |(?:{_KEYWORDS}|{_KEYWORDS.upper()})\b|[\w.]++(?:[(\[]|(?:,\ ?\w++)*+\ ?[-+*/]?=)"
)
_MARKDOWN = lazy_pattern(r"\*\*\w|(?:[-*]|\d++\.)\ \p{Lu}\p{Ll}*+\ |\|\ |\.\.\.")
_CODE_LINE = lazy_pattern(r"\h|[-+*/)\]}]|\d|.*[=(){}\[\];]")
# A first line that more lines may belong to: a numbered step, or a formula.
_MAY_CONTINUE = lazy_pattern(r"\d++[.)]\ |.*[=(){}\[\];]|.*[-+*/]\h*+\r?$")
_MORE_CODE = lazy_pattern(r"^\h*+(?:FROM|WHERE|AND|JOIN|SET|GROUP|ORDER|LIMIT)\b", regex.MULTILINE)
# `tides. I will wait`, and `Oslo # the capital`.
_REMARK_IN_LINE = lazy_pattern(
    rf"(?:[.;]\ |，|\ [-–—]\ |\ (?=\()|(?=（))(?:{REMARK.pattern})"
    r"|[.;]\ (?:This|That|It)\ [a-z]|(?:。|;\ ?)\p{Han}"
)
_COMMENT = lazy_pattern(
    r"\h(?:\#|//|<--?|←)\h\p{L}|\h\((?:since|because|assuming|the\ user|to\ (?:find|get|see|check))\b"
)
# Text that ends inside a string. An apostrophe in a word opens none.
OPEN_QUOTE = lazy_pattern(r"""(?:[^'"]++|(?<=\w)['"]|'[^']*+'|"[^"]*+")*+['"]""")


def without_remark(text: str) -> str | None:
    """Further lines belong to the input if they are code. None if there is no telling."""
    first, *rest = text.split("\n")
    is_code = CODE_START.match(first)
    may_continue = bool(rest and _MAY_CONTINUE.match(first))
    length, previous = len(first), first.rstrip()
    for line in rest:
        if REMARK.match(line):
            kept = text[:length].rstrip()
            may_go_on = kept.endswith((",", ".", "，", "。", ":")) or (is_code and OPEN_QUOTE.match(kept))
            return None if may_go_on or _MORE_CODE.search(text, length) else kept
        if _PROSE_LINE.match(line):
            kept = text[:length].rstrip()
            return kept if is_code and kept.endswith(";") else None
        if is_code:
            after_pause = not previous or previous.endswith(";")
            belongs = _STATEMENT.match(line) if after_pause else not _MARKDOWN.match(line)
        else:
            belongs = may_continue and _CODE_LINE.match(line)
        if line.strip() and not belongs:
            return None
        length, previous = length + len(line) + 1, line.rstrip()
    return text


def find_remark(text: str) -> Match | None:
    """A remark that begins in the middle of a line, where it could as well be part of the input."""
    may_be_code = "\n" in text or CODE_START.match(text)  # which keeps its comments
    remark = _REMARK_IN_LINE.search(text) or (None if may_be_code else _COMMENT.search(text))
    return remark if remark and not is_in_string(text, 0, remark.start()) else None


def is_in_string(text: str, start: int, at: int) -> bool:
    return at - start < 2000 and bool(OPEN_QUOTE.match(text, start, at))
