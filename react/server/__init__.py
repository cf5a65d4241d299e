"""An agent behind OpenAI's chat-completions protocol. `react serve` is this package at the command line.

hosting   listens on a port
app       the routes; `access` says who gets in
service   answers a request with a run
offer     the agent for a client's tools
terms     holds the run to what the request asked for
retries   keeps a request that is sent again from writing again
steps     keeps the steps that a client does not see
request   reads a request; `schemas` checks its tools
response  writes a completion or an error
"""

from react.errors import needs_extra

with needs_extra("serve"):
    from react.server.app import create_app

__all__ = ["create_app"]
