"""Question a value that came from neither the conversation nor a tool."""

from react.parser import Actions, Final
from react.run import Run


def unsourced(run: Run, outcome: Actions | Final) -> str | None:
    return None
