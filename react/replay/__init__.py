"""Run the loop again over a saved run: to check it, or to go another way from one of its steps."""

from react.replay.checking import Difference, Replay, replay
from react.replay.forking import fork
from react.replay.runs import recorded_settings

__all__ = ["Difference", "Replay", "fork", "recorded_settings", "replay"]
