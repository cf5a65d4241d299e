"""`react ask`: one run."""

import sys
from typing import Any

import click

from react.cli import print_json
from react.cli.options import agent_options, build_agent, context_of, session_of, session_option, store_option
from react.cli.traces import check_trace
from react.errors import ReactError, UsageError
from react.text.files import read_text


@click.command(context_settings={"allow_extra_args": True})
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
        if extra := click.get_current_context().args:
            raise UsageError(
                f"{extra[0]!r} is left over. Put the question in quotes, and commas between tools."
            )
        question = read_text("-").replace("\r\n", "\n").strip() if question == "-" else question
        if not question.strip():
            raise UsageError("The question is empty.")
        check_trace(trace, options)
        session = session_of(options)
        context, printer = context_of(options), Printer(trace=not quiet, answer=not as_json)
        turn = Turn(build_agent(options), session, context, printer)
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
