"""`parse`: try the short cut, else read the reply, and again if it was a draft or all in quotes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from react.parser.clean import read_clean
from react.parser.names import Tools
from react.parser.outcome import Outcome, Retry
from react.parser.quoted import with_dress, without_dress
from react.parser.reading import Reading
from react.parser.source import MAX_LENGTH, Source
from react.parser.thinking import after_draft, find_stray_close
from react.tool import Tool, ToolLike, as_tool

_MAX_DRAFTS = 3


def parse(reply: str, tools: Iterable[ToolLike] | Mapping[str, Tool], truncated: bool = False) -> Outcome:
    """Read a model's reply as calls, as an answer, or as a reason to ask again.

    `truncated` says that the token limit cut the reply short. No reply makes this raise.
    """
    known = index(tools)
    if clean := read_clean(reply, known):
        return clean
    reading = read(reply, known, truncated)
    if not reading.marked and len(reply) <= MAX_LENGTH and (undressed := without_dress(reply)):
        plain, cuts = undressed
        if not isinstance(outcome := read(plain, known, truncated).outcome, Retry):
            return with_dress(outcome, cuts)
    return reading.outcome


def index(tools: Iterable[ToolLike] | Mapping[str, Tool]) -> Tools:
    """Tools by name. Logs of other agents sometimes list a name twice, and then the first counts."""
    if type(tools) is dict or isinstance(tools, Mapping):
        return tools
    found: dict[str, Tool] = {}
    for tool in map(as_tool, tools):
        found.setdefault(tool.name, tool)
    return found


def read(reply: str, tools: Tools, truncated: bool) -> Reading:
    """Read once, and again after each stray `</think>`, which shows that what came before was a draft."""
    reading = Reading(Source(reply, truncated), tools)
    for _ in range(_MAX_DRAFTS):
        if not (close := find_stray_close(reading.source)):
            break
        drafted = any(label == "answer" for label, _, _ in reading.source.spans)
        reading = Reading(after_draft(reading.source, close), tools)
        if drafted and isinstance(reading.outcome, Retry) and reading.outcome.fault == "prose":
            reading.outcome = replace(reading.outcome, fault="no_action")  # either side could be the answer
    return reading
