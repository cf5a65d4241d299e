"""From a caller's request to a run that the loop can take: its parts, its history and its record."""
