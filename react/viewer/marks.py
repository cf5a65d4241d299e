"""Cut a reply into the pieces that the parser read, repaired and threw away."""

from itertools import pairwise
from typing import Any

from react.parser import Outcome, Retry


def marks(text: str, outcome: Outcome) -> dict[str, Any]:
    """Pieces, not offsets, since JavaScript counts characters differently. They add up to `text`."""
    prose = isinstance(outcome, Retry) and outcome.fault == "prose"  # unmarked text, which is no thought
    fault = outcome.span if isinstance(outcome, Retry) and not prose else (0, 0)
    spans = [fault, *(repair.span for repair in outcome.repairs), *((a, b) for _, a, b in outcome.spans)]
    cuts = sorted({0, len(text), *(min(at, len(text)) for span in spans for at in span)})
    place = {at: index for index, at in enumerate(cuts)}
    pieces: list[dict[str, Any]] = [{"text": text[start:end]} for start, end in pairwise(cuts)]

    def mark(start: int, end: int, **values: Any) -> None:
        for piece in pieces[place[min(start, len(text))] : place[min(end, len(text))]]:
            piece.update(values)

    for label, start, end in outcome.spans:
        if not (prose and label == "thought"):
            mark(start, end, label=label)
    for repair in outcome.repairs:
        mark(*repair.span, repair=repair.name)
    mark(*fault, fault=True)
    repairs = [{"name": repair.name, "text": text[slice(*repair.span)]} for repair in outcome.repairs]
    return {"pieces": pieces, "repairs": repairs}
