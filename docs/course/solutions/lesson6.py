def fold(summary: str, turns: list[str], limit: int, summarise) -> tuple[str, list[str]]:
    """Return the new summary, and the turns to keep word for word. Count each word as a token.

    If the summary and the turns fit in `limit`, change nothing. Otherwise keep as many of the newest turns as
    fit in half of it. `summarise` takes a list of texts, oldest first, and returns the new summary.
    """

    def size(texts):
        return sum(len(text.split()) for text in texts)

    if size([summary, *turns]) <= limit:
        return summary, turns
    cut = next(start for start in range(len(turns) + 1) if size(turns[start:]) <= limit / 2)
    return summarise([summary, *turns[:cut]]), turns[cut:]
