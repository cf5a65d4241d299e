"""What a marker looks like: `Action:` and its kin in any dress, and the tokens of chat templates.

Every repeat in a pattern that is searched for is bounded, or anchored to the start of a line, so that a
search takes linear time.
"""

import functools
from typing import Literal, NamedTuple

import regex

from react.parser.source import Source
from react.text.patterns import lazy_pattern

WORDS = {
    "input": r"(?:action|tool)[\h_\\-]{0,2}(?:\d{1,3}\h?)?inputs?|(?:行动|动作|工具)(?:输入|参数)|✿ARGS✿",
    "thought": r"thought|思考|想法",
    "action": r"action|行动|动作|✿FUNCTION✿",
    "observation": r"observation|观察(?:结果)?|✿RESULT✿",
    "final": r"final[\h_\\-]{0,2}answer|最终(?:答案|回答)|✿RETURN✿",
    "answer": r"answer|答案|回答|(?<=use\ a\ tool\?\ No\s{1,4})AI",
    "question": r"question|问题",
    "result": r"(?:tool\h|action\h)?(?:result|output|response)|结果",
}
CLEAN = {
    "Thought:": "thought",
    "Action:": "action",
    "Action Input:": "input",
    "Observation:": "observation",
    "Final Answer:": "final",
}

THINK_OPEN = r"<(?:think|thinking|reasoning|seed:think)>|\[THINK\]|◁think▷"
THINK_CLOSE = r"</(?:think|thinking|reasoning|seed:think)>|\[/THINK\]|◁/think▷"
_TOKENS = {
    "think": rf"{THINK_OPEN}|<\|channel\|>analysis<\|message\|>",
    "native": r"<(?:tool_call|function_call|tool_use)>|\[TOOL_CALLS\]|<function=|<invoke\ name="
    r"|<[|｜](?:python_tag|tool_call|tool[_▁]call[_▁]begin)[|｜]>"
    r"|(?:<\|start\|>assistant|<\|channel\|>\w{1,12}|assistantcommentary)\h{1,4}to=",
    "channel": r"<\|channel\|>final<\|message\|>|assistantfinal",
    "result": r"^[\[<(>*\#]{0,4}\ ?(?-i:Observations?\b|OBSERVATION\b)|\[TOOL_RESULTS\]"
    r"|<(?:tool_response|tool_result|observation)>|<\|start\|>functions\.|<\|observation\|>"
    r"|<｜tool▁outputs?▁begin｜>",
    "noise": r"<\|start\|>assistant|<\|channel\|>commentary|<[|｜][\w▁]{1,40}[|｜]>|<end_of_turn>"
    r"|</(?:tool_call|function_call|tool_use|function|invoke|s)>|</?(?:tool|function)_calls>",
    "finish": r"^finish(?=\[)",
}
# The start of a JSON object, which may describe a call.
_OBJECT = (
    r"(?:```\w{0,10}\s{0,20})?(?:\[\s{0,20})?\{\{?\s{0,40}"
    r"""(?:["'“]\w[\w\ \\]{0,30}["'”]|(?-i:action|tool|name|thought))\h?:"""
)

# What may stand before a marker that begins a line: a heading's hashes, a bullet, a number.
_LINE = (
    r"^[\h\p{Cf}]*+(?:```\h?)?(?:\#{1,6}\h{0,4}|[-*+•]\h{1,4})?"
    r"(?:\*{0,2}(?:\d{1,3}[.)、]|step\h\d{1,3}[:.])\h{0,4})?(?:[\[【](?=[\w\h]{2,16}[\]】]))?"
)
_NUMBER = r"(?:\h?\#?\d{1,3})?[\]】]?"
_ANY_WORD = "|".join(WORDS.values())
_STEP_WORD = "|".join(WORDS[kind] for kind in ("input", "thought", "action", "observation", "final"))
FLAGS = regex.IGNORECASE | regex.MULTILINE


def line_marker(*kinds: str) -> str:
    """The pattern of these markers at the start of a line."""
    words = "|".join(WORDS[kind] for kind in kinds)
    return rf"{_LINE}[*_]{{0,3}}(?:{words}){_NUMBER}[*_]{{0,3}}\h{{0,2}}[:：]"


WORD_OR_TOKEN = (
    rf"(?P<line>{_LINE})?(?P<bold>\*{{1,3}}+|(?<!\w)__?)?"
    rf"(?=[atofqr\p{{Han}}✿])(?<![a-z0-9])(?<![a-z0-9]_)(?P<word>{_ANY_WORD}){_NUMBER}"
    r"(?:(?P<shut>[*_]{1,3})\h{0,2}[:：]|\h{0,2}[:：](?(bold)(?P<shut>\h?(?P=bold))?))"
    # A heading needs no colon.
    rf"|(?P<line>^\h*+(?:\#{{1,6}}\h{{1,4}}\**+|\*\*))"
    rf"(?P<word>{_STEP_WORD}){_NUMBER}\**+\h*+(?=\r?\n)"
    rf"|(?P<line>^\h*+【)(?P<word>{_STEP_WORD})】"
    + "".join(f"|(?P<{kind}>{pattern})" for kind, pattern in _TOKENS.items())
)
MARKER = lazy_pattern(rf"{WORD_OR_TOKEN}|(?P<object>{_OBJECT})", FLAGS)
_KIND = lazy_pattern("|".join(f"(?P<{kind}>{words})" for kind, words in WORDS.items()), FLAGS)
_SPACE = lazy_pattern(r"\s*+")

# Read backwards from a marker in the middle of a line.
_BEFORE = lazy_pattern(
    r"""(?r)(?P<quoted>["'`“‘「]|^>\h{0,4}|\b(?:an?|the|my|as|like|with|was|is|use|using|used|try|tried"""
    r"|write|wrote|say|said|sent|of|after|before|then|e\.g\.|i\.e\.|last|previous)\h)"
    r"|(?P<line>^\h{0,40}|>\h{0,4})"
    r"|(?P<sentence>[.!?;。！？；…]\h{0,4})",
    FLAGS,
)

Place = Literal["line", "sentence", "loose", "quoted"]


class Marker(NamedTuple):
    kind: str
    start: int
    end: int
    place: Place
    """At the start of a line, after a sentence, elsewhere in a line, or only spoken of."""
    open_bold: str = ""
    """The stars of `**Final Answer: 42**`, which close after the text."""


def find_marker(text: str, start: int, end: int | None = None) -> Marker | None:
    found = MARKER.search(text, start, end)
    if found is None:
        return None
    start, end = found.span()
    if (kind := CLEAN.get(found[0])) and (start == 0 or text[start - 1] == "\n"):
        return Marker(kind, start, end, "line")
    kind = _kind(found["word"]) if found["word"] else str(found.lastgroup)
    place = "line" if found["line"] is not None or text[start - 1 : start] == "\n" else _place(text, start)
    return Marker(kind, start, end, place, "" if found["shut"] else found["bold"] or "")


def marker_follows(text: str, at: int) -> bool:
    gap = _SPACE.match(text, at)
    return bool(gap and MARKER.match(text, gap.end()))


def take_marker(source: Source, marker: Marker) -> None:
    source.pos = marker.start
    written = source.take_until(marker.end, "marker")
    if marker.place != "line" or written not in CLEAN:
        source.repair("marker_style", marker.start)


@functools.lru_cache(256)
def _kind(word: str) -> str:
    found = _KIND.fullmatch(word)
    return str(found.lastgroup) if found else "answer"


def _place(text: str, start: int) -> Place:
    if _is_in_quotation(text, start):
        return "quoted"
    before = _BEFORE.match(text, 0, start)
    if before is None:
        return "loose"
    return "quoted" if before["quoted"] else "sentence" if before["sentence"] else "line"


def _is_in_quotation(text: str, start: int) -> bool:
    """A thought may quote a page that says `Stop. Action: ...`, and that must not run."""
    before = text[max(start - 1000, 0) : start].rpartition("\n")[2].replace('\\"', "")
    after, newline, _ = text[start : start + 1000].replace('\\"', "").partition("\n")
    may_close = not newline  # in a stream, the closing quote may be yet to come
    if any(before.count(quote) % 2 and (may_close or after.count(quote) % 2) for quote in '"`'):
        return True
    pairs = (("“", "”"), ("「", "」"))
    return any(
        before.rfind(left) > before.rfind(right) and (may_close or right in after) for left, right in pairs
    )
