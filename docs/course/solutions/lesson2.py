import json
import re


def find_calls(reply: str) -> list[tuple[str, dict]]:
    """Return the name and the arguments of each call in `reply`, in order."""
    starts = re.finditer(r"^Action: (\w+)\s+Action Input:\s*", reply, re.MULTILINE)
    return [(start[1], json.JSONDecoder().raw_decode(reply, start.end())[0]) for start in starts]
