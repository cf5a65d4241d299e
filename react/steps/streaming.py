"""Turn a reply's chunks into deltas, and keep those deltas true to the answer."""

from collections.abc import Mapping, Sequence

from react.events import Delta, Event, Reset
from react.jobs import Job
from react.models.base import Chunk, Reply
from react.parser import ReplyStream
from react.run import Run
from react.tool import Tool


class ReplyListener:
    """Hears one model call.

    With `tools` it reads along: to show deltas if the run is streamed, and with `cut`, to end the reply where
    the model begins to make up an observation.
    """

    def __init__(self, run: Run, tools: Mapping[str, Tool] | None, cut: bool) -> None:
        self._run, self._tools, self._cut = run, tools, cut
        self._start()
        self.has_enough = False
        self._reply: Reply | None = None

    def _start(self) -> None:
        self._chunks: list[Chunk] = []
        self._stream = None if self._tools is None else ReplyStream(self._tools)

    @property
    def reply(self) -> Reply:
        chunks = self._chunks
        return self._reply or Reply("".join(c.text for c in chunks), "".join(c.thinking for c in chunks))

    def hear(self, piece: object) -> Sequence[Event]:
        if isinstance(piece, Reply):
            self._reply = piece
        if self._stream is None:
            return ()
        events: list[Delta | Reset] = []
        if isinstance(piece, Chunk):
            self._chunks.append(piece)
            events = [Delta("thinking", piece.thinking)] if piece.thinking else []
            events += self._stream.feed(piece.text)
            self.has_enough = self._cut and self._stream.invented
        elif isinstance(piece, Reply):
            events = self._stream.close(piece.truncated)
        else:  # the request is being tried again
            self._start()
            events = [Reset()]
        return self._show(events) if self._run.streaming else ()

    def _show(self, events: list[Delta | Reset]) -> list[Delta | Reset]:
        for event in events:
            if isinstance(event, Reset):
                self._run.streamed.clear()
            elif event.part == "answer":
                self._run.streamed.append(event.text)
        return events


def settle(run: Run, answer: str) -> Job[None]:
    """Send what it takes for the answer deltas since the last reset to add up to `answer`."""
    if not run.streaming:
        return
    streamed = "".join(run.streamed)
    if not answer.startswith(streamed):
        streamed = ""
        yield Reset()
    if answer != streamed:
        yield Delta("answer", answer[len(streamed) :])
    run.streamed[:] = [answer]
