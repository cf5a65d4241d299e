from react import ToolError

ROOMS = {"Maple": 12, "Oak": 4, "Willow": 30}


def get_room(name: str) -> str:
    """Tell how many people a meeting room holds."""
    if name not in ROOMS:
        raise ToolError(f"There is no room {name!r}. The rooms are: {', '.join(ROOMS)}.")
    return f"{ROOMS[name]} seats"
