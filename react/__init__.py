"""Make any chat model use tools through plain text."""

from react.errors import ToolError
from react.tool import Context, Tool, tool

__all__ = ["Context", "Tool", "ToolError", "tool"]
