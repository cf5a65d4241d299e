"""Fold the oldest turns, or the oldest steps of this run, into a summary when they grow too long.

After a fold under half of the limit is kept word for word and about a quarter is summary, so that the
next turn does not need another. The events themselves are never erased.
"""

from typing import Literal

from react.errors import ContextOverflow, ModelError
from react.events import Failed, Message, Summarised
from react.jobs import Job
from react.parser.markers import without_thinking
from react.prompting.transcript import Part
from react.run import Run
from react.steps.model_call import call_model
from react.text.tokens import count_tokens, head

FULL = 0.75  # of the window; the rest is for the reply and for the error in our counts
LEAST_ROOM = 64  # tokens; with fewer, a summary is not worth asking for
LARGEST_PIECE = 8000  # tokens to summarise at once


def fold_history(run: Run) -> Job[None]:
    """Keep the earlier turns within `memory_tokens`."""
    limit = run.transcript.max_tokens
    if limit is not None and run.transcript.memory_tokens * run.scale > limit:
        yield from _fold(run, "turns", limit)


def make_room(run: Run) -> Job[None]:
    """Before a call, compact a run that nears the model's window or the caller's `run_tokens`."""
    window, limit = run.window, run.settings.run_tokens
    if window and _prompt_tokens(run) > window * FULL:
        yield from _compact(run, window)
    if limit and run.transcript.step_tokens * run.scale > limit and len(run.transcript.steps) > 1:
        yield from _fold(run, "steps", limit, keep_newest=True)


def recover(run: Run, overflow: ContextOverflow) -> Job[None]:
    """The server refused the prompt, so its window is smaller than that, whatever we had counted."""
    before = _prompt_tokens(run)
    run.revealed_window = min(overflow.window or before, before)
    yield from _compact(run, run.revealed_window, forced=True)
    if _prompt_tokens(run) >= before:
        if isinstance(failed := run.events[-1], Failed):
            raise ContextOverflow(
                f"The earlier turns do not fit in the window, and were not summarised: {failed.error}",
                overflow.window,
            ) from overflow
        size = f" of {overflow.window:,} tokens" if overflow.window else ""
        raise ContextOverflow(
            f"The question, instructions and tools (about {before:,} tokens) do not fit in the model's "
            f"context window{size}. Shorten them, or give the model a larger window.",
            overflow.window,
        ) from overflow


def _prompt_tokens(run: Run) -> int:
    return round((run.prompt.tokens + run.transcript.tokens) * run.scale)


def _compact(run: Run, window: int, forced: bool = False) -> Job[None]:
    """Share the window's room between the earlier turns and this run's steps, and fold what overflows."""
    transcript = run.transcript
    history = transcript.memory_tokens * run.scale
    steps = (transcript.step_tokens + count_tokens(transcript.progress)) * run.scale
    fixed = _prompt_tokens(run) - history - steps
    room = round(max(window * FULL - fixed, (window - fixed) / 2))
    if room < LEAST_ROOM and not forced:
        return
    if transcript.turns and history > (share := round(max(room / 3, room - steps))):
        yield from _fold(run, "turns", share)
    room -= round(transcript.memory_tokens * run.scale)
    if transcript.steps and steps > room:
        yield from _fold(run, "steps", room, keep_newest=transcript.steps[-1].tokens * run.scale < room)


def _fold(run: Run, scope: Literal["turns", "steps"], limit: int, keep_newest: bool = False) -> Job[None]:
    """Replace the oldest turns or steps with a summary, so that all of them fit in `limit` tokens."""
    transcript = run.transcript
    parts, summary = (
        (transcript.turns, transcript.summary)
        if scope == "turns"
        else (transcript.steps, transcript.progress)
    )
    room = max(round(limit / run.scale), 0)
    kept = max(_newest_that_fit(parts, room), keep_newest)
    old, recent = parts[: len(parts) - kept], parts[len(parts) - kept :]
    if not old:
        return
    recent_tokens = sum(part.tokens for part in recent)
    before = count_tokens(summary) + sum(part.tokens for part in parts)
    text = run.templates.render("dialogue", messages=[message for part in old for message in part.messages])
    most = _room_for_summary(parts, room, room - recent_tokens)
    try:
        summary = (yield from _summarise(run, scope, summary, text, min(most, room // 4))) if most else ""
    except ModelError as error:
        yield Failed(str(error), "summary")
        if scope == "turns":
            return  # they stay word for word, and the next turn tries again
        summary = f"{summary}\n{text}"  # this run cannot wait: keep as much as fits
    summary = head(summary, most)
    after = count_tokens(summary) + recent_tokens
    yield Summarised(summary, scope, kept, round(before * run.scale), round(after * run.scale), limit)


def _newest_that_fit(parts: list[Part], room: int) -> int:
    """The newest part may take nearly half of the room; several may take only three eighths."""
    total = 0
    for count, part in enumerate(reversed(parts)):
        total += part.tokens
        if total > room * (3 / 8 if count else 7 / 16):
            return count
    return len(parts)


def _room_for_summary(parts: list[Part], room: int, free: int) -> int:
    """Leave space for one more part of the usual size, unless next to nothing would remain."""
    spare = free - sorted(part.tokens for part in parts)[len(parts) // 2]
    return min(room // 2, spare if spare >= room // 8 else max(free, room // 8))


def _summarise(run: Run, scope: str, summary: str, text: str, tokens: int) -> Job[str]:
    """Fold `text` into `summary`, a piece at a time if it would not fit the summary model's window."""
    window = run.window if run.summary_model is run.model else run.summary_model.window
    size = min(LARGEST_PIECE, max(round(window / 2 / run.scale), LEAST_ROOM)) if window else LARGEST_PIECE
    while text:
        piece = head(text, size)
        question = run.question if scope == "steps" else None
        words = max(min(tokens, size // 2) * 2 // 3, 20)
        request = run.templates.render(
            "summarise", summary=head(summary, size // 2), dialogue=piece, question=question, words=words
        )
        try:
            replied = yield from call_model(run, "summary", [Message(role="user", content=request)])
        except ContextOverflow:
            if (size := min(size, count_tokens(request)) // 2) < LEAST_ROOM:
                raise
            continue
        summary, text = without_thinking(replied.text).strip(), text[len(piece) :]
        if not summary or replied.truncated:
            raise ModelError("The summary came back empty or cut off.")
    return summary
