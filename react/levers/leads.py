"""Find the tools that a run has not tried and that look useful. A small model takes a name, not a hint.

Only tools that look things up are ever suggested, since a small model calls what it is told to.
"""

import functools
from collections.abc import Iterable

from react.events import Call, Observed
from react.levers.lookups import looks_up
from react.levers.shortlist import stems
from react.run import Run
from react.text.patterns import lazy_pattern
from react.tool import Tool

MOST_LEADS = 2
READ_CHARS = 1000

_KIND_OF_KEY = lazy_pattern(r"(?i:_(?:id|uuid|ref|code|number|name|key))$|(?<=\p{Ll})I[dD]$")
_CODE = lazy_pattern(r"\b(?![1-5]\d\d\b)(?=[A-Za-z-]{0,20}\d)[A-Za-z\d][A-Za-z\d-]{2,30}\b")  # no HTTP status
_FILLER = (
    "a an and are as at be by can do for from find get give has have how i in is it list look many me much "
    "my name of on or query read search show tell text that the to up value what when where which who you"
)
_stems = functools.lru_cache(maxsize=1024)(stems)


def finders(run: Run, call: Call, argument: str) -> list[Tool]:
    """For `order_id`: the other tools that speak of orders, and do not themselves need an `order_id`."""
    subject = _KIND_OF_KEY.sub("", argument).rpartition("_")[2]
    if subject.casefold() == "id":
        subject = call.tool.rpartition("_")[2]
    words = stems(subject) - _stems(_FILLER) if len(subject) > 2 else None
    return [
        tool
        for tool in run.offered.tools.values()
        if words
        and words <= _about(tool)
        and tool.name != call.tool
        and argument not in (tool.parameters.get("required") or ())
    ]


def leads_for(run: Run, call: Call, arguments: Iterable[str]) -> list[str]:
    """The tools that could find a better value for these arguments."""
    found = dict.fromkeys(tool for name in arguments for tool in finders(run, call, name))
    return [tool.name for tool in found if _worth_naming(run, tool)][:MOST_LEADS]


def leads_after(run: Run, failure: Observed) -> list[str]:
    """Tools for the arguments that the error quotes, or else tools nearer to the question than this one."""
    error = failure.text.casefold()
    blamed = [name for name, value in failure.call.args.items() if str(value).casefold() in error]
    return leads_for(run, failure.call, blamed) or leads_in_question(run, better_than=failure.call.tool)


def leads_in_question(run: Run, better_than: str = "") -> list[str]:
    """The tools that speak most of what is in the question and in no tool that has worked so far."""
    tools = run.offered.described
    dealt_with = (_about(tool) for tool in tools if run.tried.get(tool.name))
    left = stems(run.question[-READ_CHARS:]).difference(_stems(_FILLER), *dealt_with)
    scores = {tool.name: len(left & _about(tool)) for tool in tools}
    untried = [tool.name for tool in tools if scores[tool.name] and _worth_naming(run, tool)]
    best = max(map(scores.__getitem__, untried), default=0)
    return [name for name in untried if scores[name] == best > scores.get(better_than, 0)][:MOST_LEADS]


def offered_value(run: Run, failure: Observed) -> str | None:
    """The one code in an error that is shaped like an argument it quotes, as KT-420 is like KT-300."""
    codes = set(_CODE.findall(failure.text[:READ_CHARS]))
    sent = codes & {str(value) for value in failure.call.args.values()}
    offered = [code for code in codes - sent if _shape(code) in map(_shape, sent)]
    return offered[0] if len(offered) == 1 and was_lookup(run, failure.call) else None


def worth_another_try(run: Run, found: Call) -> str | None:
    """The tool whose call failed just before `found` looked up one of its arguments."""
    for event in (event for step in run.transcript.steps[-2:-1] for event in step.events):
        if isinstance(event, Observed) and event.status == "error" and was_lookup(run, event.call):
            tools = (tool.name for name in event.call.args for tool in finders(run, event.call, name))
            return event.call.tool if found.tool in tools else None
    return None


def was_lookup(run: Run, call: Call) -> bool:
    return call.tool in run.offered.tools and looks_up(run.offered.tools[call.tool])


def _worth_naming(run: Run, tool: Tool) -> bool:
    return tool.name not in run.tried and looks_up(tool)


def _about(tool: Tool) -> set[str]:
    return _stems(f"{tool.name} {tool.description}")


def _shape(code: str) -> list[str]:
    return ["9" if letter.isdigit() else "a" if letter.isalpha() else letter for letter in code]
