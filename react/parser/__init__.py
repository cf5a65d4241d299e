"""Read a model's reply as `Actions`, a `Final` answer, or a `Retry` that says what is wrong.

The path of one untidy reply:

    **Action:** Get Weather
    **Action Input:** {'city': 'Oslo', 'days': '3',}
    Observation: 4 °C

1. Markers. `reading` is the loop. It asks `scanner` for the next marker that counts, and gets `**Action:**`.
   (`markers` knows what one looks like.) Other markers lead to `thinking` or `answers`; the text between
   them goes to `prose`. A reply with none may be `quoted` as a whole, and is then read again.
2. The tool. `calls/` takes `Get Weather`, and `names` matches it to `get_weather`.
3. The input. `inputs/` reads the braces as {"city": "Oslo", "days": "3"}.
4. The schema. `binder` checks that against the tool's, and `conversions` turns "3" into 3.

Back in the loop, the next marker is an observation that the model made up, so the reply ends there.

Every stage moves one cursor, a `source.Source`, over what it reads, and notes each repair on it. A stage in
doubt raises `Unreadable`, which the loop returns as a `Retry`. None of them guesses.

Read `outcome` first, then `reply`, which has `parse`, and `clean`, which is all four stages on one page for
a well-formed call. Beside the path, `stream` shows a reply while it is being written, and `write` is the
way back from a step to clean text.
"""

from react.parser.binder import bind
from react.parser.inputs.forms import read_value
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
