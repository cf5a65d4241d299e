"""Score an agent on a suite of tasks. `react eval` is this package at the command line."""

from react.evaluation.scoring import find_fault
from react.evaluation.suite import Task, load_suite, select
from react.evaluation.summary import summarise, wilson
from react.evaluation.trial import Row, evaluate

__all__ = ["Row", "Task", "evaluate", "find_fault", "load_suite", "select", "summarise", "wilson"]
