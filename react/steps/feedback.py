"""Tell the model what was wrong with its reply, and show the right form."""

import json
from collections.abc import Mapping
from typing import Any

from react.events import Rejected, Replied
from react.parser import Retry, Unreadable
from react.parser.binder import Binder, nearest
from react.parser.markers import ACTION_INPUT, OBSERVATION, without_thinking
from react.parser.write import defuse
from react.prompting.templates import Templates
from react.run import Run
from react.schema.json_schema import LIMITS, flatten, listed, properties_of
from react.schema.signature import signature, type_of
from react.tool import Tool

QUOTED_CHARS = 60
VALUE_CHARS = 200
LISTED_TOOLS = 20
REJECTED_CHARS = 600


def reject(run: Run, replied: Replied, retry: Retry) -> Rejected:
    words = feedback(retry, run.offered.tools, run.templates, run.rejections + 1)
    return Rejected(clipped(replied), retry.fault, words)


def clipped(replied: Replied) -> str:
    """Thinking is not sent back, and neither is an empty message, which some servers refuse."""
    text = without_thinking(replied.text).strip()
    text = text.partition(f"\n{OBSERVATION}")[0].rstrip()  # the model would take what it made up for fact
    if replied.truncated:  # an input that ran on would be copied
        text = "".join(text.partition(ACTION_INPUT)[:2])
    return text if 0 < len(text) <= REJECTED_CHARS else f"{text[:REJECTED_CHARS]}…"


def feedback(retry: Retry, tools: Mapping[str, Tool], templates: Templates, attempt: int = 1) -> str:
    """`attempt` counts the replies rejected in a row. The same words would only get the same reply."""
    tool = tools.get(retry.tool)
    suggested = retry.fault == "unknown_tool"
    problem = templates.render(
        f"feedback/{retry.fault}",
        text=_quoted(retry.text),
        tool=tool.name if tool else "",
        argument=_quoted(retry.argument),
        expected=_expected(retry.expected, tool),
    )
    # A near name may be another tool altogether, so no call of it is offered for copying.
    call, borrowed = _correct_call(retry, tool) if tool and not suggested else ("", [])
    return templates.render(
        "feedback/retry",
        problem=problem,
        fault=retry.fault,
        attempt=attempt,
        tool=tool.name if tool else "",
        signature=signature(tool.name, tool.parameters) if tool else "",
        call=call,
        borrowed=borrowed,
        names=list(tools) if len(tools) <= LISTED_TOOLS else [],
        has_tools=bool(tools),
    )


def _quoted(text: str) -> str:
    line = " ".join(text[: 4 * QUOTED_CHARS].split())
    return defuse(line if len(line) <= QUOTED_CHARS else f"{line[:QUOTED_CHARS]}…")


def _expected(schema: dict[str, Any], tool: Tool | None) -> str:
    """The type as the tool list gives it, and the limits that it leaves out."""
    unsaid = [
        key for key in LIMITS if key in schema and key.endswith(("Length", "Items", "Properties", "Of"))
    ]
    root = tool.parameters if tool else schema
    return ", ".join([type_of(schema, root), *(f"{key} {schema[key]}" for key in unsaid)])


def _correct_call(retry: Retry, tool: Tool) -> tuple[str, list[str]]:
    """The input to show, and the arguments in it whose values are not the model's own.

    A value that nothing supplies is shown as `...`, which the parser refuses if it is copied.
    """
    schema = flatten(tool.parameters)
    properties = properties_of(schema) or {}
    required = listed(schema, "required")
    own = {key: value for key, value in retry.given.items() if key in properties}
    own |= _renamed(retry.given, [key for key in properties if key not in own], required, tool)
    example = tool.examples[0] if tool.examples else {}
    members, borrowed = [], []
    for key in dict.fromkeys([*properties, *required]):
        if key not in own and key not in required:
            continue
        value = json.dumps(own[key], ensure_ascii=False) if key in own else ""
        if not 0 < len(value) <= VALUE_CHARS:
            borrowed.append(key)
            value = json.dumps(example[key], ensure_ascii=False) if key in example and not value else "..."
        members.append(f"{json.dumps(key, ensure_ascii=False)}: {value}")
    return defuse(f"{{{', '.join(members)}}}"), borrowed


def _renamed(given: dict[str, Any], free: list[str], required: list[str], tool: Tool) -> dict[str, Any]:
    """Values that were given under a wrong name, under the name that was probably meant."""
    properties = properties_of(flatten(tool.parameters)) or {}
    unknown = [key for key in given if key not in properties]
    missing = [key for key in free if key in required]
    renamed = {}
    for key in unknown:
        name = missing[0] if len(unknown) == len(missing) == 1 else nearest(key, free)
        try:
            if name:
                renamed[name] = Binder(tool.parameters).bind(given[key], properties[name])
        except Unreadable:
            continue
    return renamed
