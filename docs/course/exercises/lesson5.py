ROOMS = {"Maple": 12, "Oak": 4, "Willow": 30}


def get_room(name: str) -> str:
    """Tell how many people a meeting room holds."""
    # Hint: raise `react.ToolError`. What does the model need to know, to get it right next time?
    return f"{ROOMS[name]} seats"
