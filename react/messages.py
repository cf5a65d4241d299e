"""Read an OpenAI-style list of messages as the events of a conversation."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from react.errors import UsageError
from react.events import Asked, Call, Event, Finished, Observed, Planned, encodable


def as_events(messages: Sequence[Mapping[str, Any]]) -> tuple[str, list[Event]]:
    """The system messages' text, and the rest as events. The last is a question or a tool's result."""
    if isinstance(messages, bytes) or not isinstance(messages, Sequence):
        raise UsageError(f"A question is a string or a list of messages, not {messages!r:.60}.")
    instructions: list[str] = []
    events: list[Event] = []
    unanswered: dict[str, Call] = {}
    for index, message in enumerate(map(_plain, messages)):
        role = message.get("role") if isinstance(message, Mapping) else None
        if role not in ("system", "developer", "user", "assistant", "tool"):
            raise UsageError(f"messages[{index}] needs a role: system, user, assistant or tool.")
        text = _text(message.get("content"), index)
        if role in ("system", "developer"):
            instructions.append(text)
        elif role == "tool":
            if (call := unanswered.pop(str(message.get("tool_call_id")), None)) is None:
                raise UsageError(
                    f"messages[{index}] answers no tool call of the assistant message before it."
                )
            events.append(Observed(call, text))
        elif unanswered:
            break
        else:
            if role == "user" and message.get("name"):  # several people may be speaking
                text = f"{encodable(str(message['name']))}: {text}"
            calls = _calls(message, index)
            _append(events, role, text, calls)
            unanswered = {call.id: call for call in calls}
    if unanswered:
        raise UsageError(f"The tool call {next(iter(unanswered))!r} has no tool message with its result.")
    if not events or isinstance(events[-1], Finished):
        raise UsageError("The messages must end with a user's question or a tool's result.")
    return "\n\n".join(instructions), events


def _plain(message: Any) -> Any:
    """People append the openai package's own reply objects to their lists."""
    return message.model_dump() if hasattr(message, "model_dump") else message


def _append(events: list[Event], role: str, text: str, calls: tuple[Call, ...]) -> None:
    """Add a user's or an assistant's message. One that follows another of its role is joined to it."""
    match role, events[-1] if events else None:
        case "user", Asked(question):
            events.pop()
            text = f"{question}\n\n{text}"
        case "assistant", Finished(answer):
            events.pop()
            text = f"{answer}\n\n{text}".strip()
        case "assistant", None:  # a chat may open with the assistant's greeting
            events.append(Asked("…"))
    if role == "user":
        events.append(Asked(text))
    else:
        events.append(Planned(text, calls) if calls else Finished(text, "answer"))


def _text(content: Any, index: int) -> str:
    if content is None or isinstance(content, str):
        return encodable(content or "")
    if isinstance(content, list) and all(
        isinstance(p, Mapping) and isinstance(p.get("text"), str) for p in content
    ):
        return encodable("\n".join(part["text"] for part in content))
    raise UsageError(f"messages[{index}] holds something other than text, which this engine cannot send.")


def _calls(message: Mapping[str, Any], index: int) -> tuple[Call, ...]:
    try:
        functions = [(str(call["id"]), call["function"]) for call in message.get("tool_calls") or ()]
        return tuple(
            Call(str(f["name"]), _arguments(f.get("arguments")), call_id) for call_id, f in functions
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"messages[{index}] has a tool call without an id, a name or JSON arguments."
        ) from error


def _arguments(given: Any) -> dict[str, Any]:
    return dict(json.loads(given or "{}") if isinstance(given, str | None) else given)
