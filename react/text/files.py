"""Read the files that users bring. The path `-` is standard input."""

import codecs
import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from react.errors import UsageError

_CHINESE_AND_WESTERN = ("gb18030", "cp1252")


def read_text(path: str | Path) -> str:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return decode(data, _name(path))


def decode(data: bytes, name: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode(guess_encoding(data, name), "replace").lstrip("\ufeff")


def guess_encoding(data: bytes, name: str) -> str:
    """A few words fit several encodings equally well. Then only those of our own languages are assumed."""
    from charset_normalizer import from_bytes

    text = data.decode(errors="replace")
    damaged, beyond_ascii = text.count("\ufffd"), len(text) - len(text.encode("ascii", "ignore"))
    if beyond_ascii > 2 * damaged > 0:
        return "utf-8"  # with some damaged lines, which must not garble the others
    wide = b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    matches = from_bytes(data, cp_exclusion=None if wide else ["utf_16_le", "utf_16_be"])
    if (best := matches.best()) is None:
        raise UsageError(f"{name} is not text. Save it as UTF-8.")
    tied = [match for match in matches if not best < match]
    for encoding in _CHINESE_AND_WESTERN:
        if any(encoding in match.could_be_from_charset for match in tied):
            return encoding
    if len(tied) > 1:
        raise UsageError(f"{name} could be in {best.encoding} or {tied[1].encoding}. Save it as UTF-8.")
    return best.encoding


def read_jsonl(path: str | Path) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. Empty lines are skipped."""
    for number, line in enumerate(io.StringIO(read_text(path), newline=None), 1):
        if line := line.lstrip("\ufeff").strip():  # files joined by `cat` keep their byte-order marks
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too large or too deeply nested")
                raise UsageError(f"{_name(path)}, line {number}: not a line of JSON ({reason}).") from error


def _name(path: str | Path) -> str:
    return "standard input" if path == "-" else str(path)
