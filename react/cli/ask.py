"""`react ask`: one run."""

import sys
from pathlib import Path
from typing import Any

import click

from react.cli import print_json
from react.cli.options import agent_options, build_agent, context_of, session_option, store_option
from react.errors import ReactError, UsageError
from react.text.files import read_text


@click.command()
@click.argument("question")
@click.option("--json", "as_json", is_flag=True, help="Print one object with answer, stop and usage.")
@click.option(
    "--trace", type=click.Path(dir_okay=False, writable=True), help="Save the events, for react view."
)
@click.option("--quiet", "-q", is_flag=True, help="Do not show the steps.")
@session_option
@store_option
@agent_options
def ask(question: str, as_json: bool, trace: str | None, quiet: bool, **options: Any) -> None:
    """Answer QUESTION; "-" reads it from stdin.

    The answer goes to stdout and the steps to stderr. The exit status is 0 on an answer, 1 on any other stop
    or a failure, and 2 on wrong usage.
    """
    from react.cli.turn import Turn, failure_report
    from react.console import Printer
    from react.trace import save_trace

    turn = None
    try:
        question = read_text("-").replace("\r\n", "\n").strip() if question == "-" else question
        if not question.strip():
            raise UsageError("The question is empty.")
        if trace == "-":
            raise UsageError("--trace needs a file's name, since the answer goes to stdout.")
        if trace and not Path(trace).parent.is_dir():
            raise UsageError(f"The folder for {trace} does not exist.")
        if options["session"] is None:
            options["store"] = None  # a session in this process, only so that approval can resume the run
        context, printer = context_of(options), Printer(trace=not quiet, answer=not as_json)
        turn = Turn(build_agent(options), options["session"] or "ask", context, printer)
        finished = turn.ask(question)
        if as_json:
            print_json(turn.report(finished))
    except ReactError as error:
        if as_json:
            print_json(failure_report(error, turn))
        raise
    finally:
        if trace and turn and turn.record:
            save_trace(turn.record, trace)
    sys.exit(0 if finished.stop == "answer" else 1)
