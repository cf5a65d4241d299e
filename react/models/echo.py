"""Keep a server's echo of a prefill out of the reply, where its old calls would be read as new ones."""


def without_echo(text: str, prefill: str) -> str | None:
    """What the model added, since a server may send the prefill back. None if that cannot be told."""
    added = text.lstrip().removeprefix(prefill.strip()).lstrip()
    return None if "\nObservation: " in added.partition("Final Answer:")[0] else added


class EchoFilter:
    """`without_echo` for a stream."""

    def __init__(self, prefill: str) -> None:
        self.prefill = prefill.strip()
        self._held: str | None = ""

    def passing(self, text: str) -> str:
        """Text is held until the echo has gone by, or an answer begins that is no part of one."""
        if self._held is None:
            return text
        held = self._held = (self._held + text).lstrip()
        if self.prefill.startswith(held) or not (held.startswith(self.prefill) or "Final Answer:" in held):
            return ""
        if not (added := without_echo(held, self.prefill)):
            return ""
        self._held = None
        return added
