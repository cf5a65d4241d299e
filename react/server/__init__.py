"""An agent behind OpenAI's chat-completions protocol. `react serve` is this package at the command line."""

from react.errors import needs_extra

with needs_extra("serve"):
    from react.server.app import create_app

__all__ = ["create_app"]
