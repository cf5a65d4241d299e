"""Show how far a job has come: a bar on a terminal, and now and then a line in a log."""

import time
from collections import Counter
from collections.abc import Iterable

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from react.batch.job import Outcome
from react.events import Usage
from react.text.escaping import printable

LOG_SECONDS = 30


class Tally:
    def __init__(self, total: int, quiet: bool) -> None:
        self._total = total
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        self.stops: Counter[str] = Counter()
        self.usage = Usage()

    def __str__(self) -> str:
        stops = "".join(f", {count:,} {stop}" for stop, count in self.stops.items() if stop != "answer")
        cost = "" if self.usage.cost is None else f", cost {self.usage.cost:,.4f}"
        return f"{self.stops['answer']:,} answered{stops}, {self.usage.total_tokens:,} tokens{cost}"

    def say(self, line: str) -> None:
        self._console.print(printable(line))

    def follow(self, outcomes: Iterable[Outcome]) -> None:
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description},"),
            TimeRemainingColumn(),
            "left",
        )
        live = self._console.is_terminal
        began = logged = time.monotonic()
        with Progress(
            *columns, console=self._console, transient=True, disable=not live, speed_estimate_period=600
        ) as bar:
            task = bar.add_task(str(self), total=self._total)
            for done, outcome in enumerate(outcomes, 1):
                self.stops[outcome.stop] += 1
                self.usage += outcome.usage
                if outcome.error and self.stops["error"] == 1:
                    self.say(f"A row failed: {outcome.error}")
                if live:
                    bar.update(task, advance=1, description=str(self))
                elif time.monotonic() - logged > LOG_SECONDS:
                    logged = time.monotonic()
                    left = (logged - began) / done * (self._total - done)
                    self.say(f"{done:,}/{self._total:,}: {self}, {left / 60:,.0f} min left")
