"""Test parsers and agents. All but `ScriptedModel` needs Hypothesis, which is imported on first use.

step          a reply together with what it means
corruptions   what models do to a step: each keeps its meaning or destroys it
strategies    draws tools, steps and corrupted steps
properties    gives those to a parser, and compares what it reads with what was meant
model         `ScriptedModel`, which says what it was told to
loop          gives the same steps to a whole agent, through that model
"""

import importlib
from typing import Any

from react.errors import needs_extra
from react.testing.model import ScriptedModel

__all__ = ["ScriptedModel"]

_MODULES = ("corruptions", "loop", "properties", "strategies")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("testing"):
        return importlib.import_module(f"{__name__}.{name}")
