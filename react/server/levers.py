"""What a request's `tool_choice` and `response_format` ask of a reply, and what a client's tools change."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from react.jobs import Job
from react.levers import Lever, Objection
from react.levers.claims import Claims
from react.parser import Actions, Final, Unreadable, bind, read_value
from react.run import Run
from react.schema.signature import type_of


class MustCall(Lever):
    def review(self, run: Run, reply: Actions | Final) -> Objection | None:
        if not isinstance(reply, Final):
            return None
        feedback = run.templates.render("server/must_call", tools=run.tools, attempt=run.rejections + 1)
        return Objection("must_call", feedback)


@dataclass(frozen=True)
class JsonAnswer(Lever):
    schema: dict[str, Any]

    def review(self, run: Run, reply: Actions | Final) -> Objection | Final | None:
        if not isinstance(reply, Final):
            return None
        try:
            value = bind(read_value(reply.answer), self.schema)
        except Unreadable as error:
            values = {"problems": [str(error)], "output": type_of(self.schema, self.schema)}
            feedback = run.templates.render("wrong_output", attempt=run.rejections + 1, **values)
            return Objection("wrong_output", feedback)
        return replace(reply, answer=json.dumps(value, ensure_ascii=False))


@dataclass(frozen=True)
class KnownClaims(Claims):
    """A client's result does not say whether its write worked, so then no answer is overruled."""

    client_tools: Collection[str]

    def review(self, run: Run, reply: Actions | Final) -> Job[Final | None]:
        ran = {outcome.call.tool for outcome in run.outcomes.values() if outcome.ran}
        if not run.small or any(name in self.client_tools and not run.is_lookup(name) for name in ran):
            return None
        return (yield from super().review(run, reply))
