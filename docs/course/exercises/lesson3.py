def first_repeat(events) -> int | None:
    """Return the first step, counting from 1, in which a call gave a result that it had given before."""
    # Hint: each `Replied` begins a step, and an `Observed` has `call` and `text`. See react/events.py.
    raise NotImplementedError
