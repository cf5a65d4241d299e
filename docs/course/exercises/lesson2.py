def find_calls(reply: str) -> list[tuple[str, dict]]:
    """Return the name and the arguments of each call in `reply`, in order."""
    # Hint: `json.JSONDecoder().raw_decode(text, start)` reads one value and ignores what follows.
    raise NotImplementedError
