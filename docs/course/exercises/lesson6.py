def fold(summary: str, turns: list[str], limit: int, summarise) -> tuple[str, list[str]]:
    """Return the new summary, and the turns to keep word for word. Count each word as a token.

    If the summary and the turns fit in `limit`, change nothing. Otherwise keep as many of the newest turns as
    fit in half of it. `summarise` takes a list of texts, oldest first, and returns the new summary.
    """
    # Hint: the old summary must go into the new one, or it is lost.
    raise NotImplementedError
