"""Run the loop again over a saved run.

runs      finds the runs in a record, and rebuilds their state
checking  holds what the loop decides now against what it decided then
forking   goes another way from one of the steps
"""

from react.replay.checking import Difference, Replay, replay
from react.replay.forking import fork
from react.replay.runs import recorded_settings

__all__ = ["Difference", "Replay", "fork", "recorded_settings", "replay"]
