"""An agent behind OpenAI's chat-completions protocol. `react serve` is this package at the command line.

hosting   listens on a port
app       the routes; `guard` and `limits` say what gets in
request   reads a request; `schemas` checks its tools
service   answers it with a run
offer     the agent for a client's tools
terms     holds the run to what the request asked for
asides    keeps what a run did before it handed a call to the client
reply     writes the completion; `failures` writes an error
"""

from react.errors import needs_extra

with needs_extra("serve"):
    from react.server.app import create_app

__all__ = ["create_app"]
