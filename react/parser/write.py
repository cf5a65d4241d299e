"""Write a step in the clean form, which is what enters the history."""

import json
from collections.abc import Iterable

from react.events import Call


def write_actions(thought: str, calls: Iterable[Call]) -> str:
    lines = (
        f"Action: {call.tool}\nAction Input: {json.dumps(call.args, ensure_ascii=False)}" for call in calls
    )
    return _thought(thought) + "\n".join(lines)


def write_final(thought: str, answer: str) -> str:
    return f"{_thought(thought)}Final Answer: {answer}"


def _thought(thought: str) -> str:
    return f"Thought: {thought}\n" if thought else ""
