"""Read a JSONL or CSV file a row at a time, as people and spreadsheets save them."""

import codecs
import csv
import json
from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import regex

from react.errors import UsageError
from react.text.files import JSON_LIST, guess_encoding, list_items, refuse_binary

Fields = dict[str, Any]

HEADER_WITHIN = 50  # lines
MAX_CELL = 2**24  # characters
_SAMPLE = 2**20
_ONE_COLUMN = "\x1f"  # a separator that no text has: with one column, spreadsheets leave commas unquoted
_UNDECODED = regex.compile(r"[\udc80-\udcff]")
_BAD_BYTES = "has bytes that are not in the file's encoding"


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    fields: Fields
    fault: str = ""
    """Why the row cannot be used. `fields` then holds what there was of it."""
    unfinished: bool = False
    """Whether the file ends in the middle of it."""


def key_for(names: Iterable[str], wanted: str) -> str | None:
    """The column of that name, in any letter case."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.strip().lower() == wanted), None)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def encoding_of(path: Path) -> str:
    decode = codecs.getincrementaldecoder("utf-8")().decode
    with path.open("rb") as file:
        while sample := file.read(_SAMPLE):
            refuse_binary(sample, str(path))
            try:
                text = decode(sample if b"\0" in sample else (sample := sample + file.readline(_SAMPLE)))
            except UnicodeDecodeError:
                return guess_encoding(sample, str(path))
            if text.count("\0") > len(text) / 4:
                return guess_encoding(sample, str(path))
    return "utf-8"


def read_records(path: Path, encoding: str) -> Iterator[Record]:
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        head = list(islice(file, HEADER_WITHIN))
        head[:1] = [line.removeprefix("\ufeff") for line in head[:1]]
        lines, opening = enumerate(chain(head, file), 1), "".join(head).lstrip()[:1]
        if JSON_LIST.match("".join(head)):  # the one form that is read whole
            items = list_items("".join(chain(head, file)), str(path))
            for number, item in enumerate(items, 1):
                yield _json_record(number, f"{json.dumps(item, ensure_ascii=False)}\n")
        elif opening == "{" or (path.suffix.lower() in (".jsonl", ".ndjson") and not _header(head)):
            yield from (_json_record(number, line) for number, line in lines if line.strip())
        elif header := _header(head):
            yield from _table_records(islice(lines, header[0] + 1, None), *header[1:])
        elif opening:
            raise UsageError(f'{path} has no column named "question" in its first {HEADER_WITHIN} lines.')


def _json_record(number: int, line: str) -> Record:
    raw, unfinished = {"input": line.rstrip("\r\n")}, not line.endswith("\n")
    if _UNDECODED.search(line):
        return Record(number, raw, _BAD_BYTES, unfinished)
    try:
        value = json.loads(line.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "too large or too deeply nested")
        return Record(number, raw, f"is not JSON ({reason})", unfinished)
    return Record(number, value) if isinstance(value, dict) else Record(number, raw, "is not a JSON object")


def _header(head: list[str]) -> tuple[int, list[str], str] | None:
    """The place, names and separator of the first line with a `question` cell that is not just a title."""
    found = []
    for place, line in enumerate(head):
        for separator in (_ONE_COLUMN, *",;\t|") if len(line) < 100_000 else ():
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if key_for(cells, "question"):
                found.append((place, [cell.strip() for cell in cells], separator))
    return max(found, key=lambda header: sum(map(bool, header[1])) > 1, default=None)


def _table_records(lines: Iterator[tuple[int, str]], header: list[str], separator: str) -> Iterator[Record]:
    names: list[str] = []
    for place, name in enumerate(header, 1):
        names.append(unused(name or f"column_{place}", names, f"_{place}"))
    for row in _rows(lines, separator):
        if isinstance(row, Record):
            yield row
            continue
        number, cells = row
        if (stripped := [cell.strip() for cell in cells]) == header or not any(stripped):
            continue
        filled = [*cells, *[""] * len(names)]
        fields = {
            name: cell for name, cell, given in zip(names, filled, header, strict=False) if given or cell
        }
        fault = _BAD_BYTES if _UNDECODED.search("".join(cells)) else ""
        if any(stripped[len(names) :]):
            fields[unused("input", names, "_")] = separator.join(cells)
            fault = f"has more cells than the header. Put quotes around a cell that holds {separator!r}"
        yield Record(number, fields, fault)


def _rows(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str]] | Record]:
    """A stray quote spoils only its own line: those that it swallowed are read again."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := (again.popleft() if again else next(lines, None)):
            taken.append(line)
            yield line[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield taken[0][0], cells
                taken.clear()
            return
        except csv.Error as error:
            (number, line), at_end = taken[0], "end of data" in str(error)
            yield Record(number, {"input": line.rstrip("\r\n")}, f"has a stray quote ({error})", at_end)
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def unused(name: str, taken: Container[str], suffix: str) -> str:
    while name in taken:
        name += suffix
    return name
