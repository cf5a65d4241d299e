"""Test parsers and agents."""

from react.testing.model import ScriptedModel

__all__ = ["ScriptedModel"]
