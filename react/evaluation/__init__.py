"""Score an agent on a suite of tasks. `react eval` is this package at the command line.

suite     reads the tasks; `public`, `bfcl` and `paragraphs` adapt the public sets
trial     puts one task to the agent
scoring   judges the answer, with the help of `phrases`
conversation  judges the writes of a task that has turns
summary   adds up the results
folder    saves them, and goes on from what it holds
identity  tells when a saved result no longer applies
"""

from react.evaluation.conversation import Outcome, score_conversation
from react.evaluation.scoring import find_fault
from react.evaluation.suite import Task, load_suite, select
from react.evaluation.summary import summarise, wilson
from react.evaluation.trial import Row, evaluate

__all__ = [
    "Outcome",
    "Row",
    "Task",
    "evaluate",
    "find_fault",
    "load_suite",
    "score_conversation",
    "select",
    "summarise",
    "wilson",
]
