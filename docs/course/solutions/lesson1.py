import json


def write_step(thought: str, tool: str, arguments: dict) -> str:
    """Return the three lines with which a model calls `tool`."""
    return f"Thought: {thought}\nAction: {tool}\nAction Input: {json.dumps(arguments, ensure_ascii=False)}"
