"""Read the files that users bring. The path `-` is standard input."""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from react.errors import UsageError


def read_text(path: str | Path) -> str:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        if (text := from_bytes(data).best()) is None:
            raise UsageError(f"{path} is not text. Save it as UTF-8.") from None
        return str(text)


def read_jsonl(path: str | Path) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. Empty lines are skipped."""
    name = "standard input" if path == "-" else path
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line := line.lstrip("\ufeff").strip():  # files joined by `cat` keep their byte-order marks
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too large or too deeply nested")
                raise UsageError(f"{name}, line {number}: not a line of JSON ({reason}).") from error
