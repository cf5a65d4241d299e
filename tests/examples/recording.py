"""A recording is JSON Lines: the model and the date, then each of its replies in order."""

import datetime
import json
from dataclasses import dataclass, field
from pathlib import Path

from tests.examples.scenarios import play
from tests.support.server import Say, Server
from tests.tools.services import Services, running

RECORDINGS = Path(__file__).parents[2] / "fixtures" / "examples"


def no_verdict(body):
    """A recording holds the conversation, and none of the levers' one-word checks."""
    return Say("") if body.get("logprobs") else None


@dataclass
class Recording:
    model: str
    date: datetime.date
    replies: list[dict] = field(default_factory=list)
    """Each holds the keywords of a `Say`."""

    @classmethod
    def load(cls, path):
        head, *replies = map(json.loads, path.read_bytes().splitlines())
        return cls(head["model"], datetime.date.fromisoformat(head["date"]), replies)

    def save(self, path):
        lines = [{"model": self.model, "date": self.date.isoformat()}, *self.replies]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), "utf-8")

    def replay(self, name, folder):
        """The services keep the recording's date, so that the tools say what the model saw."""
        with (
            Server(*(Say(**reply) for reply in self.replies), rules=[no_verdict]) as server,
            running(Services(self.date)) as services,
        ):
            play(name, server.url, self.model, services, folder)
            assert not server.script, "The example asked for fewer replies than were recorded."
