"""Make any chat model use tools through plain text. To see how, read `loop.py`."""

import importlib
from typing import TYPE_CHECKING, Any

from react.errors import (
    ContextOverflow,
    ModelError,
    ReactError,
    SessionBusy,
    StoreError,
    ToolError,
    UsageError,
)
from react.tool import Context, Tool, tool

if TYPE_CHECKING:
    from react.agent import Agent, Result
    from react.console import show
    from react.models.base import Prices
    from react.models.endpoint import Endpoint
    from react.parser import Actions, Final, Retry, parse
    from react.trace import load_trace, save_trace

# Imported on first use, so that a program that only parses does not wait for the rest.
_HOMES = {
    "Actions": "parser",
    "Agent": "agent",
    "Endpoint": "models.endpoint",
    "Final": "parser",
    "Prices": "models.base",
    "Result": "agent",
    "Retry": "parser",
    "load_trace": "trace",
    "parse": "parser",
    "save_trace": "trace",
    "show": "console",
}

__all__ = [
    "Actions",
    "Agent",
    "Context",
    "ContextOverflow",
    "Endpoint",
    "Final",
    "ModelError",
    "Prices",
    "ReactError",
    "Result",
    "Retry",
    "SessionBusy",
    "StoreError",
    "Tool",
    "ToolError",
    "UsageError",
    "load_trace",
    "parse",
    "save_trace",
    "show",
    "tool",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'react' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(f"react.{_HOMES[name]}"), name)
    return value
