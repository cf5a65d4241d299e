"""Read a model's reply: find the markers, read a value, bind it to the tool's schema.

Start with `outcome` (what a reply can mean) and `clean` (all three steps for a well-formed call, on one
page). Any other reply goes to `reply`, which moves a `source.Source` through the text. A reader takes that
cursor, steps over what it reads, notes each repair on it, and raises `Unreadable` when in doubt.

1. Find the markers
    reply       `parse`, and the loop from marker to marker
    markers     what a marker looks like, and where it stands in its line
    mentions    whether a call is made, or only spoken of
    thinking    `<think>` blocks
    answers     where a final answer ends
    prose       the text between markers, and a reply that has none

2. Read a call
    calls       what follows `Action:`
    objects     `{"action": ..., "action_input": ...}`
    native      `<tool_call>` and other models' own tokens
    names       which tool or argument a name means
    inputs      what follows `Action Input:`; it picks one of the next three
    values      JSON, however sloppy, with `strings` for quotes and backslashes
    pairs       `a=1, b=2`, and `tool(a=1)`
    bare        text with no quotes or braces

3. Bind it
    arguments   from whatever was read to one object of arguments
    binder      that object against the schema, with `conversions` such as "30" to 30

`stream` shows a reply while it is being written, and `write` is the way back from a step to clean text.
"""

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
