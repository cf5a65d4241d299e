"""Write a step in the clean form, which is what enters the history. `parse` reads the same step back."""

import json
from collections.abc import Iterable

from react.events import Call
from react.parser.clean import is_plain
from react.parser.inputs.strings import may_be_literal
from react.parser.markers import FLAGS, MARKER, THINK_CLOSE
from react.parser.outcome import Final, as_label
from react.parser.reply import parse
from react.text.patterns import lazy_pattern
from react.tool import Tool

_ESCAPE = lazy_pattern(r"\\(.)")
_IN_FULL = {"b": r"\u0008", "t": r"\u0009", "n": r"\u000a", "f": r"\u000c", "r": r"\u000d"}
_OTHER_SIGN = lazy_pattern(rf"{THINK_CLOSE}|```", FLAGS)


def write_actions(thought: str, calls: Iterable[Call]) -> str:
    calls = tuple(calls)
    step = "\n".join(f"Action: {call.tool}\nAction Input: {_json(call.args)}" for call in calls)
    return _with_thought(thought, step, calls)


def write_final(thought: str, answer: str) -> str:
    """An answer that would be cut, such as one that ends in a new question and thought, is put in quotes."""
    step = f"Final Answer: {answer}"
    read = parse(step, {})
    if answer.strip() and not (isinstance(read, Final) and read.answer == answer.strip()):
        quoted = _json(answer).replace("<", r"\u003c").replace("`", r"\u0060")
        step = f"Action: Final Answer\nAction Input: {quoted}"
    return _with_thought(thought, step, ())


def _with_thought(thought: str, step: str, calls: Iterable[Call]) -> str:
    """A thought that would change how the step is read has its markers put in quotes, or is left out."""
    plain = is_plain(thought.casefold())  # the usual case, and far quicker to tell than a search for markers
    if thought and (plain or not (MARKER.search(thought) or _OTHER_SIGN.search(thought))):
        return f"Thought: {thought}\n{step}"
    tools = {call.tool: Tool(call.tool) for call in calls}
    quoted = _OTHER_SIGN.sub(r'"\g<0>"', MARKER.sub(r'"\g<0>"', thought))
    for text in (thought, quoted) if thought else ():
        written = f"Thought: {text}\n{step}"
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
