"""Read a final answer. Markers in it are text; it ends only where the model invents the next turn."""

import json
from typing import Any

import regex

from react.parser.binder import bind
from react.parser.conversions import is_null
from react.parser.inputs.sloppy_json import decode
from react.parser.markers import FLAGS, Marker, line_marker
from react.parser.outcome import Fault, Retry, Unreadable
from react.parser.source import Source
from react.text.patterns import lazy_pattern

_ANY_MARKER = line_marker("thought", "action", "answer", "final", "question")
# Minutes of a meeting have "Question:" and "Action:" lines too, so the action must look like a call.
_CALL = rf"\h*+(?:\S*+\h*+\r?\n|[\w.]++[(\[]|[{{`]|[^\n]*+\s*+{line_marker('input')})"
NEW_TURN = lazy_pattern(
    rf"{line_marker('question')}[^\n]*+\n(?:(?!{_ANY_MARKER})\h*+\S[^\n]*+\n){{0,2}}(?:\h*+\r?\n){{0,20}}+"
    rf"(?:{line_marker('thought')}|{line_marker('action')}(?:{_CALL}|\h*+\S*+\h*+\Z))",
    FLAGS,
)
LEFTOVER = lazy_pattern(
    r"(?:(?<=\n)Obs(?:e(?:r(?:v(?:a(?:t(?:io?)?)?)?)?)?)?"
    r"|(?<![\h`\"'])(?:<[|｜](?:im_end|eot_id|eom_id|end|return|endoftext|end▁of▁sentence)[|｜]>|<end_of_turn>)"
    r"|(?<![\h`\"'])</s>(?<!<s>[^\n]{4,204}))\s*+\Z"
)
"""A piece of the stop word, or an end-of-turn token, that the server left at the very end."""

_NEW_TURN_IN_LINE = lazy_pattern(r"(?<=[.!?。！？]\h)Question:[^\n:]{1,300}\h(?:Thought|Action):")
_FINAL = lazy_pattern(line_marker("final"), FLAGS)
_LIST_ITEM = lazy_pattern(r"\h*+(?:[-*+•]\h|\d++[.)、])")
_PLAIN_STEP = lazy_pattern(r"^(?:Action|Final\ Answer):", regex.MULTILINE)
_AFTER_INPUT = lazy_pattern(rf"{line_marker('observation', 'final')}|^Observation\s*+\Z", FLAGS)
# The end of a fence around the whole reply, and perhaps a last remark.
_WRAPPER_END = lazy_pattern(r"(?<![:：]\s*+)\n```\h*+\r?\n\s*+[^\n`]{1,100}+\Z|```\Z")
# What a prompt has in place of the answer.
PLACEHOLDER = lazy_pattern(
    r"[<\[](?:your|the|insert)\ (?:final\ )?(?:answer|response)(?:\ here)?[>\]]"
    r"|the\ final\ answer\ to\ the\ original\ input\ question|\.\.\.",
    FLAGS,
)
_ANSWER_KEY = lazy_pattern("answer|final_answer|text|response|message|content|input|output|result")


def reads_straight(text: str, marker: Marker) -> bool:
    """Whether the answer after this marker is the text as it comes, so that it can be shown as it comes."""
    plain = marker.kind == "final" and marker.place == "line" and not marker.open_bold
    return plain and not _LIST_ITEM.match(text, marker.start) and not in_fence(text, 0, marker.end)


def end_of_draft(text: str, marker: Marker) -> int:
    """Where a later line of the same turn shows that this answer was a draft or a point of a plan, or -1."""
    start = marker.end
    in_plan = text.startswith("Thought:") and _LIST_ITEM.match(text, marker.start)
    found = _PLAIN_STEP.search(text, start) if in_plan else None
    if not found and marker.kind == "answer":
        found = _FINAL.search(text, start)
    if not found or in_fence(text, start, found.start()) or _new_turn(text, start, found.start()):
        return -1
    return found.start()


def read_answer(source: Source, marker: Marker | None = None, limit: int | None = None) -> str:
    """Read from just after the marker, to `limit` at most."""
    text, start = source.text, source.pos
    end = len(text) if limit is None else limit
    if marker and marker.place != "line" and (found := _NEW_TURN_IN_LINE.search(text, start)):
        turn: int | None = _new_turn(text, start, found.start()) or found.start()
    else:
        turn = _new_turn(text, start, end)
    if turn:
        source.repair("invented_turn", turn, end)
        end = turn
    elif source.truncated and end == len(text):
        fault: Fault = "cut_off_answer" if source.take_until(end, "answer") else "cut_off"
        # The space at the end is kept, because the rest of the answer will be joined to it.
        raise Unreadable(Retry(fault, (start, end), text[start:].lstrip()))
    elif leftover := LEFTOVER.search(text, max(start, len(text[:end].rstrip()) - 30), end):
        source.repair("stop_fragment", *leftover.span())
        end = leftover.start()
    end = len(text[:end].rstrip())
    wrapped = in_fence(text, 0, start) and in_fence(text, start, end)
    if wrapped and (fence := _WRAPPER_END.search(text, max(start, end - 200), end)):
        source.repair("fence", *fence.span())
        end = fence.start()
    answer = source.take_until(max(start, end), "answer")
    first_line, newline, rest = answer.partition("\n")
    if marker and marker.open_bold and first_line.count(marker.open_bold) % 2:
        before, _, after = first_line.rpartition(marker.open_bold)
        return f"{before}{after}{newline}{rest}".strip()
    return answer


def in_fence(text: str, start: int, end: int) -> bool:
    return text.count("```", start, end) % 2 == 1


def _new_turn(text: str, start: int, end: int) -> int | None:
    fences, counted = 0, start
    wrapped = in_fence(text, 0, start)
    for turn in NEW_TURN.finditer(text, start, end):
        fences += text.count("```", counted, turn.start()) + text.count("~~~", counted, turn.start())
        counted = turn.start()
        if fences % 2 == 0 or (wrapped and text.endswith("```\n\n", start, counted)):
            return counted
    return None


def read_answer_input(source: Source) -> str | None:
    """Read the input of `Action: Final Answer`. None if the answer proper is still to come."""
    after = _AFTER_INPUT.search(source.text, source.pos)
    if after and _FINAL.search(source.text, after.start()):
        return None
    source.skip_space()
    answer = read_answer(source, limit=after.start() if after else None)
    # Prose may follow an object. After a string it shows that the quotes belong to the answer.
    written = answer.partition("\n\n")[0] if answer.startswith("{") else answer
    if answer[:1] in ('"', "'", "{", "“") and isinstance(inner := unwrap_answer(decode(written)), str):
        return str(inner).strip()
    return "" if answer in ("{}", "None", "N/A", "null") else answer


def unwrap_answer(value: Any) -> Any:
    """The text of `{"answer": "..."}`. Any other value is returned as it is."""
    if isinstance(value, dict) and len(value) == 1 and _ANSWER_KEY.fullmatch(next(iter(value))):
        return next(iter(value.values()))
    return value


def answer_text(value: Any) -> str:
    """An answer that was given as a JSON value."""
    value = unwrap_answer(value)
    if is_null(value) or value == {}:
        return ""
    return str(value).strip() if isinstance(value, str) else json.dumps(bind(value, {}), ensure_ascii=False)
