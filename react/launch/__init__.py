"""From a caller's request to a run that the loop can take.

assembly  the agent's model, tools and store as objects, and new runs made of them
messages  a list of OpenAI-style messages, as the events of a history
approval  what a caller passes as `approve=`, as decisions
record    wraps the loop: loads the session, and saves and applies each event
subagent  a run inside a tool call of another run
"""
