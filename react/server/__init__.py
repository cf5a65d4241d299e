"""An agent behind OpenAI's chat-completions protocol. `react serve` is this package at the command line.

hosting   listens on a port
app       the routes; `access` says who gets in
service   answers a request with a run
agent     the agent for a request's tools and format; `levers` hold its replies to them
retries   keeps a request that is sent again from writing again
steps     keeps the steps that a client does not see
request   reads a request, and checks its schemas
response  writes a completion or an error
"""

from react.errors import needs_extra

with needs_extra("serve"):
    from react.server.app import create_app

__all__ = ["create_app"]
