"""Between the parser and the loop: accept what a reply says, or reject it with feedback."""

from collections.abc import Mapping

from pydantic import ValidationError

from react.events import Rejected, Replied
from react.levers.prose import announces_action
from react.levers.sources import unsourced
from react.parser import Actions, Final, Outcome, Retry
from react.parser.markers import without_thinking
from react.run import Run
from react.schema.signature import type_of
from react.steps.feedback import feedback
from react.steps.typed import problems, schema_of, validated
from react.tool import Tool

REJECTED_CHARS = 600


def review(
    run: Run, replied: Replied, outcome: Outcome, tools: Mapping[str, Tool]
) -> Final | Actions | Rejected:
    def reject(fault: str, words: str) -> Rejected:
        return Rejected(_clipped(replied), fault, words)

    if isinstance(outcome, Retry):
        if outcome.fault != "prose" or announces_action(outcome.text):
            return reject(outcome.fault, feedback(outcome, tools, run.templates, run.rejections + 1))
        outcome = Final(outcome.text.strip())  # a greeting or a direct answer needs no marker

    if isinstance(outcome, Final) and run.settings.output is not None:
        try:
            validated(outcome.answer, run.settings.output)
        except ValidationError as error:
            schema = schema_of(run.settings.output)
            values = {
                "problems": problems(error),
                "output": type_of(schema, schema),
                "attempt": run.rejections + 1,
            }
            return reject("wrong_output", run.templates.render("wrong_output", **values))

    if run.settings.check_sources and not run.out_of_steps and (doubt := unsourced(run, outcome)):
        return reject("unsourced", doubt)
    return outcome


def _clipped(replied: Replied) -> str:
    """Thinking is not sent back, and neither is an empty message, which some servers refuse."""
    text = without_thinking(replied.text).strip()
    text = text.partition("\nObservation:")[0].rstrip()  # the model would take what it made up for fact
    if replied.truncated:  # an input that ran on would be copied
        text = "".join(text.partition("Action Input:")[:2])
    return text if 0 < len(text) <= REJECTED_CHARS else f"{text[:REJECTED_CHARS]}…"
