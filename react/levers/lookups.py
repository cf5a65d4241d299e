"""Tell from its words whether a tool only looks things up, since few authors set `read_only`.

This decides only what the model may be told to call. It never lets a call be repeated, overlapped or cached.
"""

from react.text.patterns import lazy_pattern
from react.tool import Tool

_LOOKS_UP = lazy_pattern(
    r"(?i:(?:get|find|search|look|lookup|list|read|show|count|fetch|retrieve|describe)s?"
    r"|(?:tell|report)s? (?:which|what|how|where|when|who|whether)|names? the)(?!\p{Ll})"
    r"|查[询找看]|搜索|获取|列出|读取|统计"
)
_CHANGES = lazy_pattern(
    r"(?:(?<!\p{L})|(?=\p{Lu}))"
    r"(?i:create|add|delete|remove|cancel|send|update|set|change|replace|move|pay|refund|mark|save|reserve"
    r"|for[ _]sale|(?:and|then)[ _](?:book|buy|order|run|apply|post|close|start|stop))s?(?!\p{Ll})"
    r"|创建|添加|删除|取消|发送|修改|支付|退款|预订"
)


def looks_up(tool: Tool) -> bool:
    if tool.read_only or tool.approval:
        return not tool.approval
    said = _LOOKS_UP.match(tool.name) or _LOOKS_UP.match(tool.description)
    return bool(said) and not _CHANGES.search(f"{tool.name} {tool.description}")
