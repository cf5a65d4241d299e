"""Bring the question back into view when a call has failed or a run grows long.

A run that goes well is left alone: a reminder after every step made a small model answer too early.
"""

from react.events import Noted, Observed, Planned
from react.jobs import Job
from react.run import Run

LONGEST_QUESTION = 400  # characters; a longer one would cost more to repeat than it brings
EVERY = 4  # steps


def remind(run: Run) -> Job[None]:
    step = run.transcript.steps[-1].events if run.transcript.steps else []
    if not step or not isinstance(step[0], Planned) or len(run.question) > LONGEST_QUESTION:
        return
    if any(isinstance(event, Noted) and event.kind == "reminder" for event in step):
        return  # a resumed run
    results = [event for event in step if isinstance(event, Observed)]
    failed = any(result.status == "error" for result in results)
    empty = run.templates.render("empty") in (result.text for result in results)
    if failed or empty or run.steps % EVERY == 0:
        text = run.templates.render("reminder", question=run.question, failed=failed, empty=empty)
        yield Noted("reminder", text)
