"""Test parsers and agents. All but `ScriptedModel` needs Hypothesis, which is imported on first use."""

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
