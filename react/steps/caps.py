"""The caps on time, tokens and cost. They are checked before a call, so they are not overrun for it."""

import math

from react.errors import OutOfTime
from react.events import Usage
from react.models.base import Model
from react.run import Run

SHORTEST_REPLY = 16
MARGIN = 1.25  # a prompt's size is only an estimate until it has been paid for


class OverBudget(Exception):
    """The loop turns this into the stop `"budget"`."""


def check_time(run: Run) -> None:
    if (left := run.seconds_left) is not None and left <= 0:
        raise OutOfTime("The run's time is up.")


def tokens_for_reply(run: Run, model: Model, prompt_tokens: int) -> int | None:
    """The longest reply that this run and those above it can still pay for, if they have a cap."""
    limits, most = [], math.ceil(prompt_tokens * MARGIN)
    if run.settings.max_total_tokens is not None:
        limits.append(run.settings.max_total_tokens - run.usage.total_tokens - most)
    if run.settings.max_cost is not None and model.prices:
        left = run.settings.max_cost - (run.usage.cost or 0) - model.prices.cost(Usage(most))
        limits.append(int(left / max(model.prices.cost(Usage(completion_tokens=1)), 1e-15)))
    if run.parent and (limit := tokens_for_reply(run.parent, model, prompt_tokens)) is not None:
        limits.append(limit)
    if limits and min(limits) < SHORTEST_REPLY:
        raise OverBudget
    return min(limits, default=None)
