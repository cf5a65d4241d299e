"""Keep a server's echo of a prefill out of a stream, where its old calls would be read as new ones."""

from react.levers.prefill import without_echo


class EchoFilter:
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
