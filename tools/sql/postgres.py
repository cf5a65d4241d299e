"""A PostgreSQL database that can only be read.

A query is declared as a cursor in a read-only transaction that is never committed. The server takes only
a single SELECT there, which rules out COMMIT, SET, COPY, DO and a second statement.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import regex

from react.errors import UsageError, needs_extra
from react.prompting.templates import say

from .database import MAX_CELL, NotARead, QueryFailed, Table, TooSlow, UnknownName

with needs_extra("postgres"):
    import psycopg

_TABLES = """
    SELECT c.oid::regclass::text,
        (SELECT json_object_agg(quote_ident(attname), format_type(atttypid, NULL) ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
        ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint
              WHERE conrelid = c.oid AND contype IN ('p', 'f') ORDER BY contype DESC, conname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    ORDER BY 1
"""
# A read-only transaction still lets a SELECT write a file, end a session or open another connection.
# The catalogue marks all such built-in and extension functions as volatile.
_ACTING_FUNCTIONS = """
    SELECT proname FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    WHERE proname = ANY(%s) AND provolatile = 'v'
        AND (lanname IN ('c', 'internal') OR pronamespace = 'pg_catalog'::regnamespace)
        AND NOT 'internal'::regtype = ANY(proargtypes)
        AND proname !~ '^(random.*|gen_random_uuid|clock_timestamp|pg_sleep|pg_.*_size)$'
"""
_KINDS: dict[str | None, type[QueryFailed]] = {
    "25006": NotARead,
    "42702": UnknownName,
    "42703": UnknownName,
    "42P01": UnknownName,
    "57014": TooSlow,
}
_LAST_SEMICOLON = regex.compile(r"(?:'[^']*+'|--.*+)(*SKIP)(*FAIL)|;(?:[\s;]|--.*+|/\*[^*]*+\*/)*+(*SKIP)$")


class Postgres:
    dialect = "PostgreSQL"

    def __init__(self, url: str, timeout: float) -> None:
        if not _well_formed(url):  # libpq's own message would quote a part of the password
            raise UsageError("The PostgreSQL URL is malformed. Percent-encode any @ % / in its password.")
        self._url = url
        self._timeout = timeout

    def tables(self) -> list[Table]:
        with self._connect() as connection:
            return [Table(name, columns or {}, keys) for name, columns, keys in connection.execute(_TABLES)]

    def read(self, query: str, limit: int) -> tuple[list[str], list[Sequence[object]]]:
        query = _LAST_SEMICOLON.sub("", query)
        with self._connect() as connection:
            _refuse_acting_functions(connection, query)
            with connection.cursor("answer") as cursor:
                cursor.execute(query)  # planned, but not yet run
                names = [column.name for column in cursor.description or []]
                if not names:
                    raise QueryFailed(say("sql.no_column"))
                # The server cuts the values, so that a huge one is never sent.
                aliases = [f"c{index}" for index in range(len(names))]
                cut = ", ".join(f"left({alias}::text, {MAX_CELL + 1})" for alias in aliases)
                cursor.execute(f"SELECT {cut} FROM ({query}\n) AS answer({', '.join(aliases)})")
                return names, list(cursor.fetchmany(limit))

    @contextmanager
    def _connect(self) -> Iterator[psycopg.Connection]:
        try:
            with closing(
                psycopg.connect(self._url, connect_timeout=10, client_encoding="utf8")
            ) as connection:
                connection.read_only = True
                connection.execute(f"SET LOCAL statement_timeout = {max(1, round(self._timeout * 1000))}")
                yield connection
        except psycopg.Error as error:
            message = error.diag.message_primary or str(error).partition("\n")[0]
            hint = f". {error.diag.message_hint}" if error.diag.message_hint else ""
            raise _KINDS.get(error.sqlstate, QueryFailed)(message + hint) from None


def _well_formed(url: str) -> bool:
    try:
        parts = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        return False
    return not any("@" in str(parts.get(part)) for part in ("host", "port", "dbname"))


def _refuse_acting_functions(connection: psycopg.Connection, query: str) -> None:
    if 'u&"' in query.lower():
        raise QueryFailed(say("sql.unicode_escapes"))
    words = regex.findall(r"[a-z_][a-z0-9_]*", query.lower())
    if found := connection.execute(_ACTING_FUNCTIONS, [words]).fetchone():
        raise NotARead(say("sql.function_refused", name=found[0]))
