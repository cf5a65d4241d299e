from react import ToolError
from react.events import Observed
from react.needs import CallTool


def at_most(times: int, tool: str):
    """Return middleware under which each run may call `tool` only `times` times. Later calls get an error."""

    def limit(need):
        if isinstance(need, CallTool) and need.call.tool == tool:
            used = sum(isinstance(event, Observed) and event.call.tool == tool for event in need.run.events)
            if used >= times:
                raise ToolError(f"{tool} may be used only {times} times. Go on with what you have.")
        return (yield need)

    return limit
