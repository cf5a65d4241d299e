"""Read a model's reply: find the markers, read a value, bind it to the tool's schema."""

from react.parser.binder import bind
from react.parser.inputs import read_value
from react.parser.outcome import Actions, Fault, Final, Outcome, Repair, Retry, Unreadable
from react.parser.reply import parse
from react.parser.stream import ReplyStream

__all__ = [
    "Actions",
    "Fault",
    "Final",
    "Outcome",
    "Repair",
    "ReplyStream",
    "Retry",
    "Unreadable",
    "bind",
    "parse",
    "read_value",
]
