def write_step(thought: str, tool: str, arguments: dict) -> str:
    """Return the three lines with which a model calls `tool`."""
    # Hint: `str(arguments)` is not JSON.
    raise NotImplementedError
