"""Add up the rows of an evaluation."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

from react.evaluation.trial import Row, Tokens

_Z = NormalDist().inv_cdf(0.975)


def wilson(solved: int, tasks: int) -> tuple[float, float]:
    """The 95% interval for the share solved. Unlike the usual one, it holds for few tasks and near 0 or 1."""
    centre = solved + _Z**2 / 2
    spread = _Z * math.sqrt(solved * (tasks - solved) / max(tasks, 1) + _Z**2 / 4)
    low, high = ((centre + sign * spread) / (tasks + _Z**2) for sign in (-1, 1))
    return round(max(0.0, low), 4), round(high, 4)


def summarise(rows: Sequence[Row]) -> dict[str, Any]:
    kinds = sorted({row.kind for row in rows} - {""})
    return _totals(rows) | {
        "stops": dict(Counter(row.stop for row in rows)),
        "kinds": {kind: _totals([row for row in rows if row.kind == kind]) for kind in kinds},
    }


def _totals(rows: Sequence[Row]) -> dict[str, Any]:
    solved = sum(row.solved for row in rows)
    tokens = {part: sum(getattr(row.tokens, part) for row in rows) for part in Tokens.model_fields}
    seconds = sum(row.seconds for row in rows)
    return {
        "tasks": len(rows),
        "solved": solved,
        "conversations": sum(bool(row.turns) for row in rows),
        "harmed": sum(row.harmed for row in rows),
        "approvals": sum(row.approvals for row in rows),
        "interval": list(wilson(solved, len(rows))),
        "steps": sum(row.steps for row in rows),
        "retries": sum(row.retries for row in rows),
        "tokens": tokens,
        "seconds": round(seconds, 3),
        "tokens_per_solved": round(sum(tokens.values()) / solved) if solved else None,
        "seconds_per_solved": round(seconds / solved, 3) if solved else None,
    }
