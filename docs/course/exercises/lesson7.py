def at_most(times: int, tool: str):
    """Return middleware under which each run may call `tool` only `times` times. Later calls get an error."""
    # Hint: see react/needs.py. Count in `need.run.events`, since one middleware serves many runs.
    raise NotImplementedError
