from react.events import Observed, Replied


def first_repeat(events) -> int | None:
    """Return the first step, counting from 1, in which a call gave a result that it had given before."""
    step, seen = 0, []
    for event in events:
        if isinstance(event, Replied) and event.purpose != "summary":
            step += 1
        elif isinstance(event, Observed):
            result = (event.call.tool, event.call.args, event.text)
            if result in seen:
                return step
            seen.append(result)
    return None
