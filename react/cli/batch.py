"""`react batch`: answer a file of questions."""

import functools
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from react.cli.options import COUNT, agent_options, build_agent, context_of


@click.command()
@click.argument("source", metavar="IN", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("target", metavar="OUT", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--concurrency", "-j", type=COUNT, default=8, metavar="N", help="Rows at once. [default: 8]")
@click.option("--ray", metavar="ADDRESS", help="Run the rows on this Ray cluster: HOST:PORT, or auto.")
@click.option("--encoding", help="The input's, such as gb18030 or cp1252. [default: UTF-8, or a guess]")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
@agent_options
def batch(source: Path, target: Path, concurrency: int, ray: str | None, quiet: bool, **options: Any) -> None:
    """Answer the "question" of each row of IN, and write the rows to OUT with id, answer and stop.

    Each file is JSONL or CSV. Run it again to go on where it stopped, and to redo the rows that failed. The
    exit status is 1 if a row failed.
    """
    from react.batch.job import answer_row, open_batch
    from react.batch.progress import Tally
    from react.batch.spreading import in_process

    work = functools.partial(answer_row, context_of(options))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as for Ctrl-C, with the rows in order
    with open_batch(source, target, options["encoding"]) as job:
        if ray:
            from react.batch.cluster import on_ray

            spread = functools.partial(on_ray, ray, functools.partial(build_agent, options), work)
        else:
            spread = functools.partial(in_process, build_agent(options), work)
        count = job.ledger.count
        tally = Tally(count("new", "retry"), quiet)
        for note in job.notes:
            click.echo(note, err=True)
        tally.say(f"{count('new', 'retry'):,} rows to answer, {count('done'):,} already done.")
        try:
            with closing(job.run(functools.partial(spread, concurrency=concurrency))) as outcomes:
                tally.follow(outcomes)
        except KeyboardInterrupt:
            tally.say(f"Stopped with {tally}. Run the same command to go on.")
            sys.exit(130)
        tally.say(f"{tally}.")
        if failed := count("failed", "bad"):
            click.echo(
                f'Rows that failed: {failed:,}. See "error" in {target}, and run again to redo them.',
                err=True,
            )
            sys.exit(1)
