"""Bring the question back into view when it has several parts, a call failed, or much has come since.

Any other run is left alone: a reminder after every step made a small model answer too early.
"""

from react.events import Noted, Observed, Planned
from react.jobs import Job
from react.levers.leads import leads_after, leads_in_question, offered_value, worth_another_try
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
    failure = next((result for result in results if result.status == "error"), None)
    empty = run.templates.empty_result in (result.text for result in results)
    parts = bool(_SEVERAL_PARTS.search(run.question))
    buried = sum(len(result.text) for result in results) > LONG_RESULT
    again = worth_another_try(run, results[-1].call) if results and not failure else None
    if failure or empty or parts or buried or again or run.steps % EVERY == 0:
        text = run.templates.render(
            "reminder",
            question=run.question,
            parts=parts,
            empty=empty,
            failed=bool(failure),
            offered=failure and offered_value(run, failure),
            again=again,
            leads=leads_after(run, failure) if failure else leads_in_question(run) if parts else [],
        )
        yield Noted("reminder", text)
