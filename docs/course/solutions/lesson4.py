def cut_invention(reply: str) -> str:
    """Return `reply` without any observation or answer that the model wrote after calling a tool."""
    lines, called = reply.split("\n"), False
    for number, line in enumerate(lines):
        if called and line.startswith(("Observation:", "Final Answer:")):
            return "\n".join(lines[:number])
        if line.startswith("Final Answer:"):
            break  # all that follows is the answer's own text
        called = called or line.startswith("Action:")
    return reply
