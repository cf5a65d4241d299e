"""Text on its way into a prompt: steps in the clean form, and other text made unable to pass for one."""

import json
from collections.abc import Iterable

import regex

from react.events import Call
from react.parser.markers import (
    ACTION,
    ACTION_INPUT,
    FINAL_ANSWER,
    FLAGS,
    LINE_ESCAPE,
    LINE_START,
    MARKER,
    MARKER_LINE,
    SPECIAL,
    THINK_CLOSE,
    THOUGHT,
    TOKEN_ESCAPE,
)
from react.parser.outcome import Final, as_label
from react.parser.reply import parse
from react.parser.values import may_be_literal
from react.tool import Tool

_ESCAPE = regex.compile(r"\\(.)")
_IN_FULL = {"b": r"\u0008", "t": r"\u0009", "n": r"\u000a", "f": r"\u000c", "r": r"\u000d"}
_OTHER_SIGN = regex.compile(rf"{THINK_CLOSE.pattern}|```", FLAGS)
_FORGED_LINE = regex.compile(rf"{LINE_START}(?={LINE_ESCAPE}*+{MARKER_LINE})")
_FORGED_TOKEN = regex.compile(
    rf"(?=[<\[\]])(?={SPECIAL}).\K|(?<=[<\[\]/])(?={TOKEN_ESCAPE})", regex.IGNORECASE
)
_SWITCH = regex.compile(r"(?<=\S/)(?=(?:no_)?think)|(?<=/)(?=(?:no_)?think(?!\.?(?:\s|\Z)))")


def defuse(text: str) -> str:
    """Mark the lines that would pass for ours, and split chat-template tokens. `parse` undoes both."""
    return split_tokens(_FORGED_LINE.sub(LINE_ESCAPE, text))


def split_tokens(text: str) -> str:
    """Put an invisible character into the like of `<|im_end|>`, which a server would make a real token."""
    return _FORGED_TOKEN.sub(TOKEN_ESCAPE, text)


def split_switches(system: str) -> str:
    """SmolLM3's template deletes `/think` from a system prompt, even in a path. Alone, it is a switch."""
    return _SWITCH.sub(TOKEN_ESCAPE, system)


def write_actions(thought: str, calls: Iterable[Call]) -> str:
    calls = tuple(calls)
    step = "\n".join(f"{ACTION} {call.tool}\n{ACTION_INPUT} {_json(call.args)}" for call in calls)
    return _with_thought(thought, step, calls)


def write_final(thought: str, answer: str) -> str:
    """An answer that would be cut, such as one that ends in a new question and thought, is put in quotes."""
    step = f"{FINAL_ANSWER} {answer}"
    read = parse(step, {})
    if answer.strip() and not (isinstance(read, Final) and read.answer == answer.strip()):
        quoted = _json(answer).replace("<", r"\u003c").replace("`", r"\u0060")
        step = f"{ACTION} Final Answer\n{ACTION_INPUT} {quoted}"
    return _with_thought(thought, step, ())


def _with_thought(thought: str, step: str, calls: Iterable[Call]) -> str:
    """A thought that would change how the step is read has its markers put in quotes, or is left out."""
    if thought and not (MARKER.search(thought) or _OTHER_SIGN.search(thought)):
        return f"{THOUGHT} {thought}\n{step}"
    tools = {call.tool: Tool(call.tool) for call in calls}
    quoted = _OTHER_SIGN.sub(r'"\g<0>"', MARKER.sub(r'"\g<0>"', thought))
    for text in (thought, quoted) if thought else ():
        written = f"{THOUGHT} {text}\n{step}"
        if as_label(parse(written, tools)) == as_label(parse(step, tools)):
            return written
    return step


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if "\\" in text and _has_doubtful_escape(value):
        return _ESCAPE.sub(lambda escape: _IN_FULL.get(escape[1], escape[0]), text)
    return text


def _has_doubtful_escape(value: object, key: str = "") -> bool:
    r"""A real tab after `C:` must be written in full, or it would be read as the path `C:\t...`."""
    if isinstance(value, dict):
        return any(_has_doubtful_escape([name, item], str(name)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return any(_has_doubtful_escape(item, key) for item in value)
    return isinstance(value, str) and may_be_literal(json.dumps(value, ensure_ascii=False)[1:-1], key)
