"""Match the rows of the input with the answers that the output already holds.

The rows wait in a temporary SQLite file, so memory does not grow with them, and a job is not disturbed by
edits to its input.
"""

import json
import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from react.batch.fingerprint import digest
from react.batch.input import Fields, Record, key_for, unused
from react.batch.output import RESULT_COLUMNS, as_text
from react.errors import ReactError

_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (
    place INTEGER PRIMARY KEY,
    id TEXT UNIQUE,
    own_id INTEGER,  -- whether the input gave the id
    question TEXT,   -- a digest
    session TEXT,
    fields TEXT,
    result TEXT,
    state TEXT       -- new, retry, failed, done, bad, or gone from the input
);
CREATE INDEX unanswered ON rows (question) WHERE state IN ('new', 'retry');
CREATE TABLE unmatched (fields TEXT);
CREATE TABLE replaced (fields TEXT);
"""
# By its question and its id; or, with no id, by how many such rows before it ask the same.
_NAME_SESSIONS = """
UPDATE rows SET session = question || '-' || iif(own_id, digest(id), earlier.count)
FROM (SELECT place, row_number() OVER (PARTITION BY question, own_id ORDER BY place) AS count FROM rows)
    AS earlier
WHERE rows.place = earlier.place;
CREATE INDEX sessions ON rows (session);
"""
# A row that we numbered gets another number when rows are added above it. Excel saves 007 as 7.
_RENUMBERED = """question = ?1 AND state IN ('new', 'retry')
AND (NOT own_id OR (id || ?2) NOT GLOB '*[^0-9.]*' AND CAST(id AS REAL) = CAST(?2 AS REAL))"""
_PAGE = 200


@dataclass(frozen=True, slots=True)
class Row:
    place: int
    fields: Fields
    session: str
    """A name that stays the row's own when other rows are added or moved."""
    retry: bool
    """Whether it got no answer in an earlier run."""

    @property
    def question(self) -> str:
        return _question(self.fields)


def is_answered(result: Fields) -> bool:
    """Whatever stopped the run: a person may have typed the answer into a row that failed."""
    return result["stop"] == "answer" or bool(as_text(result["answer"]).strip())


class Index:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._db.create_function("digest", 1, digest)
        self._columns = dict.fromkeys(["id"])
        self.plain_ascii = True
        self.renamed = 0
        """The rows whose id an earlier row had."""
        self.labels: set[str] = set()
        """The models and settings that gave the saved answers."""

    def __enter__(self) -> "Index":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._db.close()
        if isinstance(error, sqlite3.OperationalError):
            raise ReactError(f"The job's temporary file failed ({error}). Set TMPDIR to a roomier folder.")

    @property
    def columns(self) -> list[str]:
        return [*self._columns, *RESULT_COLUMNS]

    def count(self, *states: str) -> int:
        query = "SELECT count(*) FROM rows WHERE state IN (SELECT value FROM json_each(?))"
        return int(self._db.execute(query, [json.dumps(states)]).fetchone()[0])

    def add_input(self, records: Iterable[Record]) -> None:
        for record in records:
            fields = _own_columns(record.fields)
            fault = record.fault or ("" if _question(fields) else "has no question")
            result = (
                {"answer": "", "error": f"Line {record.line} {fault}.", "stop": "error"} if fault else None
            )
            own = _id(fields) if _id(fields) and not self._has(_id(fields)) else None
            self._insert(own, fields, result, "bad" if fault else "new")
        # Only now is it known which ids are free.
        for place, text, _ in self._pages("id IS NULL"):
            fields = json.loads(text)
            name = f"{as_text(fields['id']).strip()}#{place}" if _id(fields) else place
            self.renamed += bool(_id(fields))
            while self._has(_id({"id": name})):
                name = f"{name}#{place}"
            fields["id"] = name
            self._db.execute(
                "UPDATE rows SET id = ?, fields = ? WHERE place = ?", [_id(fields), json.dumps(fields), place]
            )
        self._db.executescript(_NAME_SESSIONS)

    def add_saved(self, saved: Iterable[Fields]) -> None:
        """An answer belongs to the row with its id and its question."""
        for row in saved:
            if row.get("answered_by") and is_answered(row):
                self.labels.add(as_text(row["answered_by"]))
            if not self._match(row, "id = ? AND question = ? AND state != 'done'", _id(row), _digest(row)):
                self._db.execute("INSERT INTO unmatched VALUES (?)", [json.dumps(row)])
        for (text,) in self._db.execute("SELECT fields FROM unmatched"):
            row = json.loads(text)
            if self._match(row, _RENUMBERED, _digest(row), _id(row)):
                continue
            fields, result = _split(row)
            if not is_answered(row) and sum(bool(as_text(value)) for value in fields.values()) <= 2:
                continue  # only an id and a question
            if self._has(_id(row)):
                self._db.execute("INSERT INTO replaced VALUES (?)", [text])
            else:
                self._insert(_id(row), fields, result, "gone")

    def replaced(self) -> Iterator[Fields]:
        """Saved rows that hold something which the output will hold no longer."""
        return (json.loads(text) for (text,) in self._db.execute("SELECT fields FROM replaced"))

    def waiting(self) -> Iterator[Row]:
        """Untried rows come first, so that rows which always fail cannot hold them up."""
        for state in ("new", "retry"):
            for place, text, session in self._pages(f"state = '{state}'"):
                yield Row(place, json.loads(text), session, state == "retry")

    def set_result(self, row: Row, result: Fields) -> None:
        state = "done" if is_answered(result) else "failed"
        self._db.execute(
            "UPDATE rows SET result = ?, state = ? WHERE place = ?", [self._stored(result), state, row.place]
        )

    def is_done(self, session: str) -> bool:
        query = "SELECT 1 FROM rows WHERE session = ? AND state = 'done'"
        return self._db.execute(query, [session]).fetchone() is not None

    def rows(self) -> Iterator[Fields]:
        """The output, in the order of the input."""
        query = "SELECT fields, result FROM rows WHERE result NOT NULL ORDER BY place"
        for fields, result in self._db.execute(query):
            yield json.loads(fields) | json.loads(result)

    def _match(self, saved: Fields, condition: str, *values: Any) -> bool:
        """Give a row of the input its saved result, and the cells that someone filled in the output."""
        query = f"SELECT place, fields, result, state FROM rows WHERE {condition} LIMIT 1"
        if not (found := self._db.execute(query, values).fetchone()):
            return False
        (old, result), fields, state = _split(saved), json.loads(found[1]), found[3]
        if is_answered(result):
            state = "done"
        elif state == "bad":
            result = json.loads(found[2])
        else:
            state = "retry"
        self._columns |= dict.fromkeys(old)
        filled = {name: value for name, value in old.items() if name != "id" and _cell(value)}
        fields |= {name: value for name, value in filled.items() if not _cell(fields.get(name))}
        if any(_cell(fields[name]) != _cell(value) for name, value in filled.items()):
            self._db.execute("INSERT INTO replaced VALUES (?)", [json.dumps(saved)])
        query = "UPDATE rows SET fields = ?, result = ?, state = ? WHERE place = ?"
        self._db.execute(query, [self._stored(fields), self._stored(result), state, found[0]])
        return True

    def _insert(self, name: str | None, fields: Fields, result: Fields | None, state: str) -> None:
        self._columns |= dict.fromkeys(fields)
        values = [name, bool(name), _digest(fields), self._stored(fields), result and self._stored(result)]
        self._db.execute("INSERT INTO rows VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?)", [*values, state])

    def _has(self, name: str) -> bool:
        return self._db.execute("SELECT 1 FROM rows WHERE id = ?", [name]).fetchone() is not None

    def _pages(self, condition: str) -> Iterator[tuple[int, str, str]]:
        """Unlike a cursor, this lets the rows be changed on the way."""
        query = f"SELECT place, fields, session FROM rows NOT INDEXED WHERE place > ? AND {condition}"
        page = [(0, "", "")]
        while page := self._db.execute(f"{query} ORDER BY place LIMIT {_PAGE}", [page[-1][0]]).fetchall():
            yield from page

    def _stored(self, fields: Fields) -> str:
        text = json.dumps(fields)
        self.plain_ascii = self.plain_ascii and "\\u" not in text
        return text


def _own_columns(given: Fields) -> Fields:
    """The input's columns, with `id` first, and with other names for those that a result would overwrite."""
    id_key = key_for(given, "id")
    fields = {"id": given[id_key] if id_key else None}
    for name, value in given.items():
        if name != id_key:
            fields[unused(f"input_{name}", given, "_") if name.lower() in RESULT_COLUMNS else name] = value
    return fields


def _split(saved: Fields) -> tuple[Fields, Fields]:
    fields = {name: value for name, value in saved.items() if name not in RESULT_COLUMNS}
    result = {name: saved[name] for name in RESULT_COLUMNS if saved.get(name) or name == "answer"}
    return fields, result


def _cell(value: Any) -> str:
    """A value as it survives a table, which cannot tell 7 from "7"."""
    return as_text(value).replace("\r\n", "\n").strip().encode(errors="backslashreplace").decode()


def _id(fields: Fields) -> str:
    return _cell(fields["id"])


def _question(fields: Fields) -> str:
    value = fields.get(key_for([name for name in fields if fields[name] != ""], "question") or "question")
    if isinstance(value, bool | list | dict):
        return ""
    return as_text(value).replace("\r\n", "\n").strip()


def _digest(fields: Fields) -> str:
    return digest(unicodedata.normalize("NFC", _cell(_question(fields))).replace("\xa0", " "))
