"""Match a name as a model wrote it. Its dress may differ; its letters may not."""

from collections.abc import Collection, Mapping

import regex

from react.parser.outcome import Retry, Span, Unreadable
from react.text.patterns import lazy_pattern
from react.tool import Tool

Tools = Mapping[str, Tool]

MAX_NAME = 200

_DRESS = lazy_pattern(r"""[\s\p{Cf}_\\.*`"'“”‘’「」【】()\[\]<>{},:;!|。，：-]++""")
_PREFIX = lazy_pattern(
    r"""[\s*`"'\[]*+(?:(?:functions?|tools?|default_api)\.|(?:tool[\h_]?name|tool|name|工具名?称?)\h?[:：=])""",
    regex.IGNORECASE,
)
_NO_ACTION = lazy_pattern(
    r"[\s*`\"'(\[]*+(?:$|-$|(?:none|null|n/?a|nothing|no|not\ needed|not\ required)(?![\w-])"
    r"|(?:I\ )?(?:do\ not|don't)\ need|(?:respond|reply|answer)(?:\ to)?(?:\ the\ user)?\ directly"
    r"|direct\ (?:answer|response|reply)|(?:provide|give)\ (?:the\ |a\ )?(?:final\ )?answer"
    r"|无(?:$|需|[。（(])|不需要|直接回答)",
    regex.IGNORECASE,
)


def fold(name: str) -> str:
    return _DRESS.sub("", name).casefold()


def same_name(written: str, names: Collection[str]) -> str | None:
    """The one name that differs only in case, separators, quotes or markup."""
    if written in names:
        return written
    folded = fold(str(written))
    found = [name for name in names if fold(name) == folded]
    return found[0] if folded and len(found) == 1 else None


def find_tool(written: str, tools: Tools) -> Tool | None:
    if len(written) > MAX_NAME:
        return tools.get(written)
    name = same_name(written, tools)
    if name is None and (prefix := _PREFIX.match(written)):
        name = same_name(written[prefix.end() :].strip(), tools)
    return None if name is None else tools[name]


def means_answer(written: str) -> bool:
    return fold(written[:MAX_NAME]) in ("finalanswer", "finish", "answer", "final", "最终答案")


def means_no_action(written: str) -> bool:
    return bool(_NO_ACTION.match(written))


def unknown_tool(written: str, tools: Tools, span: Span) -> Unreadable:
    return Unreadable(Retry("unknown_tool", span, written.strip()[:MAX_NAME], nearest(written, tools)))


def nearest(written: str, names: Collection[str]) -> str:
    """A name to suggest, never one to run. Empty if none is near."""
    import difflib

    folded = fold(written[:MAX_NAME])
    by_fold = {fold(name): name for name in names}
    close = difflib.get_close_matches(folded, by_fold, n=1) or [
        name for name in by_fold if name and name in folded
    ]
    return by_fold[close[0]] if close else ""
