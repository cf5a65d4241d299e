"""Tell an unquoted value from the model's remarks about it. Only the wording can show which is which."""

import regex

from react.parser.markers import FLAGS
from react.parser.names import same_name
from react.text.patterns import Match, lazy_pattern

REMARK = lazy_pattern(
    r"[(*_]?(?i:I(?:'ll|’ll|'m|\ will|\ am|\ need|\ should|\ expect|\ hope)"
    r"|Let(?:'s|\ me|\ us)|We(?:'ll|\ will)"
    r"|(?:This|That|The\ results?)\ (?:will|should|query|search|gives|returns)"
    r"|Note:|(?:Now|Then|Next),?\ (?:I|we|let|compare|check)"
    r"|(?:Once|After|(?-i:When))\ (?:I|we|the|that|this|it)"
    r"|(?-i:PAUSE)|Please\ wait|a?waiting(?=\ (?:for|on|the)|[.…]))(?!\w)"
    r"|[（(]?(?:我将|我会|等待|请稍|接下来|然后我|拿到结果|注[:：])"
)
"""How a model starts to talk about the call that it has just written."""

ABOUT_THE_CALL = lazy_pattern(
    r"(?i)hopefully|explanation:|查[到询]|.{0,80}?(?:wait(?!\w*+\ for\ you)|result|observation|等待|结果)"
)

# An argument's name shows how much prose its value may be: any, a sentence, or else none.
_PASSAGE = lazy_pattern(
    r"(?i)text|content|body|message|msg|note|comment|description|summary|answer|reply|response|reason|prompt"
    r"|sentence|paragraph|document|instruction|task|thought|feedback|fact|memo|letter|post(?!_?code|al)|tweet"
)
_SENTENCE = lazy_pattern(
    r"(?i)quer[yi]|question|input|search|term|keyword|phrase|topic|title|subject|request|claim|statement|goal"
    r"|problem|issue|caption|string|command|script|sql|^(?:q|s|code|value|data|arg\d?)$"
)
_ANNOUNCES = lazy_pattern(
    r"(?i)(?:(?:I|we)(?:['’]ll|\ will|\ should|\ (?:need|want|have)\ to|(?:['’]m|\ am)\ going\ to)"
    r"|let(?:['’]s|\ me))\ (?:now\ |first\ )?"
    r"(?:search|look\ (?:up|for)|use|call|query|check|pass|calculate)\b"
    r"|(?:use|call|using)\ the\ \S++\ (?:tool|function)\ (?:to|with|for)\b"
    r"|我(?:将|需?要|来)(?:查|搜|使用|调用|计算)"
)
_NAMES_VALUE = lazy_pattern(
    r"(?i)(?|(?:the|my)\ ((?:\w++\ )??(\w++))|((\w++)))(?:\ to\ \w++(?:\ for|\ up)?)?"
    r"\ (?:is|(?:will|would|should)\ be)[\ :]"
)
_CLAUSE = lazy_pattern(
    r"\w\ (?:is|are|was|were|will|would|should|needs?|wants?|asked|to\ (?:get|find|see|check))[\ :]"
    r"|\p{Han}是|^请|(?i:\ please\W?$"
    r"|^(?:(?:please|I|we|what|how|let)[\ '’]\p{L}|(?:calculate|compute|evaluate)\ "
    r"|(?:get|find|check|search|look|use|tell|show)(?:t?ing)?\ (?:the|for|up|me)\ ))"
)
_ASIDE = lazy_pattern(
    r"\h\((?:the|an?|this|that|which|it|as|in|for|from|not|i\.e\.|e\.g\.),?\ \p{L}[^()]*+\)\.?$"
    r"|(?:,|\h[-–—])\h(?:the|an?|this|that|which|it|as|so|to|for)\h\p{L}|\h(?:because|since)\h"
)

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
_CODE_SIGN = lazy_pattern(r"[=({\[_]|\.\w")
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


def is_talk(text: str, argument: str, quoted: bool) -> bool:
    """Whether this speaks of the value, as `The city is Oslo` does, when it should be the value.

    In quotes a sentence is taken as meant, since many a title is one.
    """
    named = _NAMES_VALUE.match(text)
    if named and any(same_name(words, [argument, "input"]) for words in named.groups()):
        return True
    if _PASSAGE.search(argument) or "\n" in text or CODE_START.match(text):
        return False
    is_prose = (not _SENTENCE.search(argument) and _CLAUSE.search(text)) or has_aside(text, argument)
    return bool(_ANNOUNCES.match(text) or (is_prose and not quoted))


def has_aside(text: str, argument: str) -> bool:
    """As `Oslo (the capital)` has. It may tell the tool something, so it can be neither kept nor dropped."""
    return not (_PASSAGE.search(argument) or _SENTENCE.search(argument)) and bool(_ASIDE.search(text))


def without_remark(text: str, argument: str) -> str | None:
    """Further lines belong to the input if they are code. None if there is no telling."""
    first, *rest = text.split("\n")
    is_code, is_passage = CODE_START.match(first), _PASSAGE.search(argument)
    may_continue = bool(rest and _MAY_CONTINUE.match(first))
    length, previous = len(first), first.rstrip()
    for line in rest:
        is_paragraph = not previous and not is_passage and not _CODE_SIGN.search(line)
        if REMARK.match(line) or (is_paragraph and _PROSE_LINE.match(line) and ABOUT_THE_CALL.match(line)):
            if is_passage and not ABOUT_THE_CALL.match(line):
                return None  # a letter may well go on with "I will be late"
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
