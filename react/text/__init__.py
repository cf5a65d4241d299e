"""Plain text, with no knowledge of runs or tools.

escaping  keeps text from passing for a marker, a terminal code or anything else
tokens    estimates its size
numbers   finds the numbers in it
files     decodes what users bring
"""

from typing import Any, cast

import regex

Pattern = regex.Pattern[str]
Match = regex.Match[str]


def lazy_pattern(source: str, flags: int = 0) -> Pattern:
    """Compiled on first use: most patterns mend rare mistakes, and together they would slow every start."""
    return cast(Pattern, _Lazy(source, flags))


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        """Python comes here only once for each of `match`, `search` and so on, since it is then stored."""
        method = getattr(regex.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method
