"""Where `view`, `replay` and `fork` find a record: a file, a shipped recording or a stored session."""

from pathlib import Path

from react.cli.options import default_store
from react.errors import UsageError
from react.events import Event


def is_recording(trace: str | None) -> bool:
    """A file of the same name wins."""
    from react.recordings import RECORDINGS

    return trace is not None and trace in RECORDINGS and not Path(trace).exists()


def load_record(trace: str | None, session: str | None = None, store: str | None = None) -> list[Event]:
    from react.recordings import RECORDINGS, load_recording
    from react.stores import open_store
    from react.trace import load_trace

    if (trace is None) == (session is None):
        raise UsageError("Give a trace or --session, one of the two.")
    if session is not None:
        if not (events := open_store(store or default_store()).read(session)[1]):
            raise UsageError(f"There is no session named {session!r}.")
        return events
    assert trace is not None
    if is_recording(trace):
        return load_recording(trace)
    if trace != "-" and not Path(trace).exists():
        raise UsageError(f"There is no file {trace}. The shipped recordings are: {', '.join(RECORDINGS)}.")
    if not (events := load_trace(trace)):
        raise UsageError(f"{trace} is empty.")
    return events


def check_output(out: str, *inputs: str) -> None:
    """Before any work is done: the file can be written, and writing it destroys no record."""
    path = Path(out)
    if not path.parent.is_dir():
        raise UsageError(f"The folder for {out} does not exist.")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise UsageError(f"{out} is the trace itself. Write to another file.")
