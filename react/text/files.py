"""Read the files that users bring. The path `-` is standard input."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from react.errors import UsageError

JSON_LIST = re.compile(r"\s*\[\s*\{")

_CHINESE_AND_WESTERN = ("gb18030", "cp1252")
# Runs of GBK's common characters. Korean has the same bytes, but with spaces between its words.
_COMMON_CHINESE = re.compile(
    rb"(?:[\1-\x7f]*+(?:[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]){2,}+(?! [\x80-\xff]))++[\1-\x7f]*+"
)
_VALUE = re.compile(r"[^\s\ufeff]")  # files joined by `cat` keep their byte-order marks
_DECODER = json.JSONDecoder()
_BINARY = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook, document or archive. Save it as CSV or plain text",
    (b"\x1f\x8b",): "compressed. Unpack it first",
    (b"SQLite format 3\0",): "a SQLite database, not text",
}


def read_text(path: str | Path) -> str:
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    return decode(data, _name(path))


def refuse_binary(opening: bytes, name: str) -> None:
    for signatures, kind in _BINARY.items():
        if opening.startswith(signatures):
            raise UsageError(f"{name} is {kind}.")


def decode(data: bytes, name: str) -> str:
    refuse_binary(data, name)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode(guess_encoding(data, name), "replace").lstrip("\ufeff")


def guess_encoding(data: bytes, name: str) -> str:
    """A few words fit several encodings equally well. Then only those of our own languages are assumed."""
    from charset_normalizer import from_bytes

    if _COMMON_CHINESE.fullmatch(data):
        return "gb18030"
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
    """Each value, and the line where it starts. It may be spread over several, as `jq` writes it."""
    return _values(read_text(path), _name(path))


def read_rows(path: str | Path) -> Iterator[tuple[int, str, Any]]:
    """JSONL, or one JSON list of objects. Each row comes with its number, and its place for a message."""
    text, name = read_text(path), _name(path)
    unit, rows = "line", _values(text, name)
    if JSON_LIST.match(text):
        unit, rows = "row", enumerate(list_items(text, name), 1)
    return ((number, f"{name}, {unit} {number}", row) for number, row in rows)


def list_items(text: str, name: str) -> Iterator[Any]:
    for _, value in _values(text, name):
        yield from value if isinstance(value, list) else [value]


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    line, start, end = 1, 0, 0
    while found := _VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            place = f"line {line}" if error.lineno == line else f"lines {line} to {error.lineno}"
            raise UsageError(f"{name}, {place}: not JSON ({error.msg}).") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{name}, line {line}: not JSON (too large or too deeply nested).") from error
        yield line, value


def _name(path: str | Path) -> str:
    return "standard input" if path == "-" else str(path)
