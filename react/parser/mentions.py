"""Tell a call that is made from one that is only spoken of."""

from react.parser.markers import FLAGS, MARKER, WORDS, Marker
from react.parser.names import Tools, find_tool, means_answer
from react.parser.objects import read_object
from react.parser.outcome import Unreadable
from react.parser.source import Source
from react.text.patterns import lazy_pattern

_INPUT = rf"\*{{0,3}}(?:{WORDS['input']})"
_NAME = lazy_pattern(rf"([^\n(\[{{:：]{{1,100}}?)(?:[(\[{{\n]|\Z|{_INPUT})", FLAGS)
_INPUT_FOLLOWS = lazy_pattern(rf"[^\n]{{0,80}}?\s{{1,4}}{_INPUT}", FLAGS)
_INPUT_MARKER = lazy_pattern(rf"{_INPUT}\**+[:：]", FLAGS)
_PAYLOAD = lazy_pattern(r"\s{0,20}(?:[{\[<]|```|[\w.]{1,80}+(?:[(\[{<>]|:\d|\n<))")
_CALL_KEY = lazy_pattern(r"""["'{](?:action|arguments|parameters|tool)""")
_CLAUSE_END = lazy_pattern(r"\n|\.\h|。|\b(?:but|so)\b")
_EXAMPLE = lazy_pattern(
    r"\b(?:example|e\.g|for\ instance|earlier|previous(?:ly)?|already"
    r"|could|would(?!\ like)|might|sent|tried|I\ used)\b|例如|比如|之前",
    FLAGS,
)
_IMAGINED = lazy_pattern(r"\bhypothetical|\bI\ would(?:\ take|:)", FLAGS)


def looks_like_call(text: str, marker: Marker, tools: Tools) -> bool:
    """In the middle of a line, a marker needs the makings of a call after it."""
    if marker.kind == "object":
        return marker.place == "sentence" or text.endswith((": ", ":", "："), 0, marker.start)
    if marker.kind == "native" or text[marker.end : marker.end + 8].lstrip().startswith(("{", "```")):
        return bool(_PAYLOAD.match(text, marker.end)) or text[marker.end - 1] == "="
    name = _NAME.match(text, marker.end)
    if name and (find_tool(name[1], tools) or means_answer(name[1])):
        return True
    return bool(_INPUT_FOLLOWS.match(text, marker.end))


def end_of_data(text: str, marker: Marker, tools: Tools) -> int | None:
    """Where the object at the marker ends, if it is only data. None if it describes a call."""
    trial = Source(text)
    trial.pos = marker.start
    try:
        return trial.pos if read_object(trial, tools, marked=False) is None else None
    except Unreadable as error:
        is_call = error.retry.fault != "bad_input" or _CALL_KEY.search(text, marker.start, trial.pos)
        return None if is_call else trial.pos


def is_example(before: str) -> bool:
    """Whether the text that introduces a call object speaks of it as possible, or as past."""
    return bool(_IMAGINED.search(before) or _EXAMPLE.search(_CLAUSE_END.split(before[-300:])[-1]))


def holds_call(thought: str) -> bool:
    """If an observation comes straight after a call that seemed only spoken of, the call was meant."""
    return bool(_INPUT_MARKER.search(thought[-1000:].rpartition("\n")[2]))


def opens_with_marker(source: Source) -> bool:
    source.skip_space()
    return bool(source.sees(MARKER))
