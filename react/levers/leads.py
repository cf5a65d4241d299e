"""Find the tools that a run has not tried and that look useful. A small model takes a name, not a hint.

Only tools that look things up are ever suggested, since a small model calls what it is told to.
"""

from collections.abc import Iterable

from react.events import Call, Observed
from react.levers.shortlist import stems
from react.run import Run
from react.text.patterns import lazy_pattern
from react.tool import Tool

MOST = 2

_KIND_OF_KEY = lazy_pattern(r"(?i:_(?:id|uuid|ref|code|number|name|key))$|(?<=\p{Ll})I[dD]$")
_CODE = lazy_pattern(r"\b(?=[A-Za-z-]{0,20}\d)[A-Za-z\d][A-Za-z\d-]{2,30}\b")
_LOOKS_UP = lazy_pattern(
    r"(?i)(?:get|find|search|look|list|read|tell|show|count|fetch|query|give|quote|report|retrieve|describe"
    r"|name|convert)s?(?:up)?(?!(?-i:\p{Ll}))|returns\b|查|搜索|获取|列出|读取|统计"
)
_CHANGES = lazy_pattern(
    r"(?:(?<!\p{L})|(?=\p{Lu}))(?i:create|add|delete|remove|cancel|send|update|set|change|pay|mark|save)"
    r"s?(?!\p{Ll})|创建|添加|删除|取消|发送|修改|支付"
)
_FILLER = (
    "a an and are as at be by can do for from find get give has have how i in is it list look many me "
    "much my name of on or read search show tell that the to up what when where which who with you"
)


def finders(run: Run, call: Call, argument: str) -> list[Tool]:
    """For `order_id`: the other tools that speak of orders, and do not themselves need an `order_id`."""
    subject = _KIND_OF_KEY.sub("", argument).casefold().rpartition("_")[2]
    if subject == "id":
        subject = call.tool.casefold().rpartition("_")[2]
    if subject in ("name", "query", "text", "value"):  # any tool may speak of these
        return []
    return [
        tool
        for tool in run.prompt.tools.values()
        if tool.name != call.tool
        and argument not in (tool.parameters.get("required") or ())
        and subject in _about(tool).casefold()
    ]


def leads_for(run: Run, call: Call, arguments: Iterable[str]) -> list[str]:
    """The tools that could find a better value for these arguments."""
    return _worth_naming(run, [tool for name in arguments for tool in finders(run, call, name)])[:MOST]


def leads_after(run: Run, failure: Observed) -> list[str]:
    """Tools for the arguments that the error quotes, or else tools nearer to the question than this one."""
    error = failure.text.casefold()
    blamed = [name for name, value in failure.call.args.items() if str(value).casefold() in error]
    return leads_for(run, failure.call, blamed) or leads_in_question(run, better_than=failure.call.tool)


def leads_in_question(run: Run, better_than: str = "") -> list[str]:
    """The tools that speak most of what is in the question and in no tool that has worked so far."""
    worked = {event.call.tool for event in run.events if isinstance(event, Observed) and event.status == "ok"}
    words = {tool.name: stems(_about(tool)) for tool in run.prompt.described}
    left = stems(run.question[-1000:]).difference(stems(_FILLER), *(words.get(name, ()) for name in worked))
    scores = {name: len(left & words[name]) for name in _worth_naming(run, list(run.prompt.described))}
    best, least = max(scores.values(), default=0), len(left.intersection(words.get(better_than, ())))
    return [name for name, score in scores.items() if score == best > least][:MOST]


def offered_value(run: Run, failure: Observed) -> str | None:
    """The one code in an error that is shaped like an argument it quotes, as KT-420 is like KT-300."""
    codes = set(_CODE.findall(failure.text[:1000]))
    sent = codes & {str(value) for value in failure.call.args.values()}
    offered = [code for code in codes - sent if _shape(code) in map(_shape, sent)]
    return offered[0] if len(offered) == 1 and _looks_up(run, failure.call) else None


def worth_another_try(run: Run, found: Call) -> str | None:
    """The tool whose call failed just before `found` looked up one of its arguments."""
    for event in (event for step in run.transcript.steps[-2:-1] for event in step.events):
        if isinstance(event, Observed) and event.status == "error" and _looks_up(run, event.call):
            tools = (tool.name for name in event.call.args for tool in finders(run, event.call, name))
            return event.call.tool if found.tool in tools else None
    return None


def looks_up(tool: Tool) -> bool:
    if tool.read_only or tool.approval:
        return not tool.approval
    said = _LOOKS_UP.match(tool.name) or _LOOKS_UP.match(tool.description)
    return bool(said) and not _CHANGES.search(_about(tool))


def _looks_up(run: Run, call: Call) -> bool:
    return call.tool in run.prompt.tools and looks_up(run.prompt.tools[call.tool])


def _worth_naming(run: Run, tools: list[Tool]) -> list[str]:
    tried = {event.call.tool for event in run.events if isinstance(event, Observed)}
    return [tool.name for tool in dict.fromkeys(tools) if tool.name not in tried and looks_up(tool)]


def _about(tool: Tool) -> str:
    return f"{tool.name} {tool.description}"


def _shape(code: str) -> list[str]:
    return ["9" if letter.isdigit() else "a" if letter.isalpha() else letter for letter in code]
