"""Regular expressions that are compiled on first use.

Most of the parser's patterns mend mistakes that a given model never makes, and compiling them all would cost
more than the rest of the engine's start-up.
"""

from typing import Any, cast

import regex

Pattern = regex.Pattern[str]
Match = regex.Match[str]


def lazy_pattern(source: str, flags: int = 0) -> Pattern:
    return cast(Pattern, _Lazy(source, flags))


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        """Python comes here only once for each of `match`, `search` and so on, since it is then stored."""
        method = getattr(regex.compile(self.pattern, self._flags), name)
        setattr(self, name, method)
        return method
