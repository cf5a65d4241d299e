"""One job: from an input file to an output file, going on from whatever that already holds."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from react.agent import Agent
from react.batch.ledger import Ledger, Row
from react.batch.output import Output
from react.batch.reading import Fields, encoding_of, read_records
from react.batch.spreading import Outcomes
from react.errors import ContextOverflow, ModelError, ReactError, UsageError
from react.events import Replied, Usage
from react.text.escaping import without_secrets

MAX_FAILURES_IN_A_ROW = 25


@dataclass(frozen=True, slots=True)
class Outcome:
    answer: str
    stop: str
    usage: Usage
    error: str = ""
    about_the_row: bool = False
    """Whether the error says nothing about how other rows will fare."""

    @property
    def columns(self) -> Fields:
        return {"answer": self.answer, **({"error": self.error} if self.error else {}), "stop": self.stop}


async def answer_row(context: Mapping[str, Any], agent: Agent, row: Row) -> Outcome:
    """The work for a row, in this process or on a cluster."""
    try:
        result = await agent.arun(row.question, context=context)
    except Exception as error:
        return _failure(error)
    return Outcome(result.answer, result.stop, result.usage)


def _failure(error: Exception) -> Outcome:
    events = error.events if isinstance(error, ReactError) else ()
    usage = sum((event.usage for event in events if isinstance(event, Replied)), Usage())
    reason = str(error) if isinstance(error, ReactError) else f"{type(error).__name__}: {error}"
    return Outcome("", "error", usage, without_secrets(reason), isinstance(error, ContextOverflow))


@dataclass(frozen=True)
class Batch:
    ledger: Ledger
    output: Output
    notes: list[str]
    """What the user should know about how the files were read."""

    def run(self, spread: Callable[[Iterable[Row]], Outcomes[Row]]) -> Generator[Outcome, None, None]:
        """Each outcome is in the output before it is yielded. At the end the rows are put in order."""
        ledger, output = self.ledger, self.output
        if next(ledger.replaced(), None):
            output.set_aside(ledger.replaced())
        output.rewrite(ledger.rows(with_retries=False), ledger.columns, ledger.plain_ascii)
        failures, cause = 0, ""
        try:
            waiting = takewhile(lambda _: not cause, ledger.waiting())
            with output.appending(ledger.columns) as append, closing(spread(waiting)) as outcomes:
                for row, result in outcomes:
                    outcome = _failure(result) if isinstance(result, Exception) else result
                    ledger.settle(row, outcome.columns)
                    append(row.fields | outcome.columns)
                    yield outcome
                    if not (outcome.error and (row.retry or outcome.about_the_row)):
                        failures = failures + 1 if outcome.error else 0
                    if failures == MAX_FAILURES_IN_A_ROW:
                        cause = outcome.error
        finally:
            output.rewrite(ledger.rows(with_retries=True), ledger.columns, ledger.plain_ascii)
        if cause:
            raise ModelError(
                f"{cause} Stopped after {MAX_FAILURES_IN_A_ROW} failures in a row; run again to go on."
            )


@contextmanager
def open_batch(source: Path, target: Path, encoding: str | None = None) -> Iterator[Batch]:
    """Read and check both files. Neither is changed until `run`."""
    if not source.is_file():
        raise UsageError(f"The input must be a file, since a job goes on from it: {source}")
    if target.exists() and target.samefile(source):
        raise UsageError("The output would overwrite the input. Give it another name.")
    output, guessed = Output(target), None if encoding else encoding_of(source)
    with output.locked(), Ledger() as ledger:
        try:
            ledger.add_input(read_records(source, encoding or guessed or ""))
        except (LookupError, UnicodeError) as error:
            raise UsageError(f"{source} cannot be read as {encoding or guessed}: {error}") from error
        if not ledger.count("new"):
            reason = next(ledger.rows(with_retries=False), {}).get("error", "")
            raise UsageError(f"{source} holds no row with a question. {reason}".strip())
        ledger.add_saved(output.saved_rows())
        yield Batch(ledger, output, list(_notes(ledger, output, guessed)))


def _notes(ledger: Ledger, output: Output, guessed: str | None) -> Iterator[str]:
    if guessed and not guessed.startswith("utf"):
        yield f"The input is not UTF-8 and was read as {guessed}. If that is wrong, give --encoding."
    if ledger.renamed:
        yield f"Rows that repeat an earlier row's id: {ledger.renamed:,}. Each gets the id ID#ROW."
    if gone := ledger.count("gone"):
        yield f"Answers to rows that the input no longer has: {gone:,}. They stay at the end of the output."
    if replaced := sum(1 for _ in ledger.replaced()):
        yield f"Answers to questions that have changed: {replaced:,}. They move to {output.replaced}."
