"""Bring the question back into view when it has several parts, a call failed, or much has come since.

Any other run is left alone: a reminder after every step made a small model answer too early.
"""

from react.events import Noted, Observed, Planned
from react.jobs import Job
from react.run import Run
from react.text.patterns import lazy_pattern

LONGEST_QUESTION = 400  # characters; a longer one would cost more to repeat than it brings
LONG_RESULT = 300  # characters; after more, a small model retells the result and forgets what was asked
EVERY = 4  # steps

_SEVERAL_PARTS = lazy_pattern(r"(?is)[?？].+[?？]|\band,? (?:what|who|which|when|where|how)\b")


def remind(run: Run) -> Job[None]:
    step = run.transcript.steps[-1].events if run.transcript.steps else []
    if not step or not isinstance(step[0], Planned) or len(run.question) > LONGEST_QUESTION:
        return
    if any(isinstance(event, Noted) and event.kind == "reminder" for event in step):
        return  # a resumed run
    results = [event for event in step if isinstance(event, Observed)]
    failed = any(result.status == "error" for result in results)
    empty = run.templates.render("empty") in (result.text for result in results)
    parts = bool(_SEVERAL_PARTS.search(run.question))
    buried = sum(len(result.text) for result in results) > LONG_RESULT
    if failed or empty or parts or buried or run.steps % EVERY == 0:
        text = run.templates.render(
            "reminder", question=run.question, failed=failed, empty=empty, parts=parts
        )
        yield Noted("reminder", text)
