"""Send a tiny model its steps so far as one unfinished reply, for it to continue.

Given chat turns, such a model writes its last turn again, whatever the observation said. In one text it
goes on as the worked example does. A grammar must come with this, or it would write observations too.
"""

from dataclasses import dataclass

from react.events import Message

MOST_PARAMETERS = 2_500_000_000


@dataclass(frozen=True, slots=True)
class Prefill:
    reminders: tuple[str, ...] = ()
    """These are left out: they set the model back to copying."""

    def as_one_reply(self, messages: list[Message]) -> list[Message]:
        """Join the replies and observations at the end. Messages that end otherwise stay as they are."""
        start = len(messages)
        while start > 2 and _is_step(messages[start - 2], messages[start - 1]):
            start -= 2
        steps = "".join(f"{message['content']}\n" for message in messages[start:])
        for reminder in sorted(self.reminders, key=len, reverse=True):
            steps = steps.replace(f"\n\n{reminder}\n", "\n")
        return [*messages[:start], Message(role="assistant", content=steps)] if steps else messages


def _is_step(reply: Message, result: Message) -> bool:
    roles = reply["role"], result["role"]
    return roles == ("assistant", "user") and result["content"].startswith("Observation: ")
