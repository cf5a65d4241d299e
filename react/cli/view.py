"""`react view`: step through runs in the browser."""

import shlex
import tempfile
import webbrowser
from pathlib import Path

import click

from react.cli.options import store_option
from react.cli.traces import check_output, check_store, is_recording, load_record


@click.command()
@click.argument("traces", metavar="[TRACE]...", nargs=-1)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, writable=True, allow_dash=True),
    help="Write the page, and do not open it.",
)
@click.option("--session", help="Show a stored session.")
@store_option
def view(traces: tuple[str, ...], out: str | None, session: str | None, store: str | None) -> None:
    """Show each TRACE: a file, a folder that react eval wrote, or the name of a shipped recording.

    With none, show all the recordings. The page is one file that needs no network.
    """
    from react.recordings import RECORDINGS, load_recording
    from react.viewer import Page

    check_store(session)
    if out:
        check_output(out, store, *traces)
    page = Page()
    if not traces and session is None:
        for name, title in RECORDINGS.items():
            page.add_trace(load_recording(name), title, name)
    for trace in traces:
        path = Path(trace)
        if is_recording(trace):
            page.add_trace(load_recording(trace), RECORDINGS[trace], trace)
        elif path.is_dir():
            page.add_eval(path)
        elif path.name in ("results.jsonl", "summary.json") and (path.parent / "traces").is_dir():
            page.add_eval(path.parent)
        else:
            alike = sum(Path(other).name == path.name for other in traces) > 1
            page.add_trace(load_record(trace), trace if alike else path.name, shlex.quote(trace))
    if session is not None:  # the store's URL may hold a password, so the page does not get it
        page.add_trace(load_record(None, session, store), session, f"--session {shlex.quote(session)}")

    _deliver(page.html().encode(), out)


def _deliver(content: bytes, out: str | None) -> None:
    if out == "-":
        click.echo(content)
    elif out:
        Path(out).touch(mode=0o600)  # as for a trace: it holds the whole conversation
        Path(out).write_bytes(content)
    else:
        _open_in_browser(content)


def _open_in_browser(content: bytes) -> None:
    with tempfile.NamedTemporaryFile(prefix="react-view-", suffix=".html", delete=False) as file:
        file.write(content)
    click.echo(file.name)
    if not webbrowser.open(Path(file.name).as_uri()):
        click.echo("No browser could be started. Open that file in one.", err=True)
