def cut_invention(reply: str) -> str:
    """Return `reply` without any observation or answer that the model wrote after calling a tool."""
    # Hint: a marker counts only at the start of a line, and the first one to commit wins.
    raise NotImplementedError
