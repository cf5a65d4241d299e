"""Tell the lookups from the writes among tools that are not marked, since few authors set `read_only`.

A small model is asked about each tool once. Its verdict spares a lookup the checks on writes. It never lets a
call be overlapped, retried or cached.
"""

from react.events import Call
from react.jobs import Job
from react.levers.base import Lever
from react.levers.checks import check
from react.run import Run

LOOKUP_ODDS = 0.6  # a lookup taken for a write costs a check; a write taken for a lookup escapes them all


class Lookups(Lever):
    waived_by_approval = True

    def guard(self, run: Run, call: Call) -> Job[None]:
        """It objects to nothing. The levers after it read the verdict in `run.is_lookup`."""
        yield from only_reads(run, call.tool)


def only_reads(run: Run, name: str) -> Job[bool]:
    tool = run.tools[name]
    if run.small and not tool.read_only and name not in run.learned.lookups:
        odds = yield from check(run, "kind", name, tool=tool)
        run.learned.lookups[name] = odds.get("read", 0) > LOOKUP_ODDS
    return run.is_lookup(name)


def lookups(run: Run) -> Job[tuple[str, ...]]:
    found = []
    for tool in run.offered.described:
        if (yield from only_reads(run, tool.name)):
            found.append(tool.name)
    return tuple(found)
