"""The three SQL tools, and errors that show the model how to mend its query."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path

import regex

from react import Tool, ToolError, tool
from react.errors import UsageError
from react.prompting.templates import say

from .database import MAX_CELL, Database, NotARead, QueryFailed, Table, TooSlow, UnknownName
from .sqlite import SQLite

MAX_QUERY = 20_000
_FENCED = regex.compile(r"```(?:(?i:sql|sqlite|postgres|postgresql)\s)?(.*)```", regex.DOTALL)
_ONE_LINE = str.maketrans({"\n": r"\n", "\r": r"\r", "|": r"\|"})


def sql_tools(
    database: str | Path, *, max_rows: int = 50, max_characters: int = 3500, timeout: float = 10.0
) -> list[Tool]:
    """Make `list_tables`, `show_schema` and `run_sql` for a SQLite file or a `postgresql://` URL."""
    if min(max_rows, max_characters, timeout) <= 0:
        raise UsageError("max_rows, max_characters and timeout must be above 0.")
    source = _open(str(database), timeout)

    @tool(read_only=True)
    def list_tables() -> str:
        """List the database's tables and their columns."""
        return _overview(source.tables(), max_characters)

    @tool(read_only=True)
    def show_schema(table: str) -> str:
        """Show a table's column types, keys and first rows."""
        tables = source.tables()
        named = [found for found in tables if _bare(found.name) == _bare(table)] or _mentioned(tables, table)
        if not named:
            raise ToolError(f"{say('sql.no_table', table=table)} {_table_names(tables)}")
        return "\n\n".join(_schema(source, found) for found in named)

    @tool(
        read_only=True,
        description=f"Run one read-only {source.dialect} SELECT query.",
        timeout=2 * timeout + 10,
    )
    def run_sql(query: str) -> str:
        if len(query) > MAX_QUERY:
            raise ToolError(say("sql.too_long", limit=f"{MAX_QUERY:,}"))
        if "\0" in query:  # libpq would drop what follows
            raise ToolError(say("sql.nul"))
        query = fenced[1] if (fenced := _FENCED.fullmatch(query.strip())) else query
        try:
            return _grid(*source.read(query, max_rows + 1), max_rows, max_characters)
        except UnknownName as error:
            raise ToolError(f"{error}\n{_name_help(source.tables(), query, str(error))}") from None
        except NotARead as error:
            raise ToolError(f"{error}\n{say('sql.read_only')}") from None
        except TooSlow:
            raise ToolError(say("sql.too_slow", seconds=f"{timeout:g}")) from None
        except QueryFailed as error:
            raise ToolError(f"{error}\n{say('sql.syntax', dialect=source.dialect)}") from None

    return [list_tables, show_schema, run_sql]


def _open(location: str, timeout: float) -> Database:
    scheme, is_url, rest = location.partition("://")
    source: Database
    if not is_url or scheme == "sqlite":
        source = SQLite(Path(rest.removeprefix("/") if is_url else location).expanduser(), timeout)
    elif scheme.partition("+")[0] in ("postgres", "postgresql"):
        from .postgres import Postgres

        source = Postgres(f"postgresql://{rest}", timeout)
    else:
        raise UsageError(f"{scheme}:// is not supported. Give a SQLite file or a postgresql:// URL.")
    try:
        source.tables()
    except QueryFailed as error:
        raise UsageError(f"The {source.dialect} database cannot be opened: {error}") from None
    return source


def _grid(names: list[str], rows: list[Sequence[object]], max_rows: int, max_characters: int) -> str:
    header = _row(names)[:max_characters]
    lines, room = [], max_characters - len(header)
    for line in map(_row, rows[:max_rows]):
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    if not rows:
        lines.append(say("sql.no_rows"))
    elif not lines:
        lines.append(say("sql.row_too_long"))
    elif len(lines) < len(rows):
        lines.append(say("sql.more_rows", count=len(lines)))
    return "\n".join([header, *lines])


def _row(values: Iterable[object]) -> str:
    return " | ".join(map(_cell, values))


def _cell(value: object) -> str:
    text = (
        "NULL"
        if value is None
        else repr(value).removesuffix(".0")
        if isinstance(value, float)
        else str(value)
    )
    return (text if len(text) <= MAX_CELL else f"{text[:MAX_CELL]}…").translate(_ONE_LINE)


def _overview(tables: list[Table], max_characters: int) -> str:
    """With the columns at hand, a model can often write its query a step sooner."""
    full = "\n".join(map(_signature, tables))
    return full if 0 < len(full) <= max_characters else _table_names(tables)


def _schema(source: Database, table: Table) -> str:
    columns = ", ".join(f"{name} {kind}".strip() for name, kind in table.columns.items())
    try:
        sample = f"{say('sql.first_rows')}\n" + _grid(
            *source.read(f"SELECT * FROM {table.name} LIMIT 2", 2), 2, 1000
        )
    except QueryFailed as error:
        sample = say("sql.rows_hidden", reason=error)
    return "\n".join([f"{table.name}({columns})", *table.keys, sample])


def _name_help(tables: list[Table], query: str, error: str) -> str:
    """The columns of the query's own tables, and of the others that have a column like the wanted one."""
    used = _mentioned(tables, query)
    wanted = regex.search(r'column(?: name:| reference|:)? "?(?:\w+"?\."?)*(\w+)', error)
    if not wanted:
        return _table_help(tables, error)
    alike = [
        table
        for table in tables
        if table not in used
        and difflib.get_close_matches(_bare(wanted[1]), map(_bare, table.columns), cutoff=0.85)
    ]
    lines = [say("sql.own_tables"), *map(_signature, used)] if used else []
    if alike:
        lines += [say("sql.other_tables"), *map(_signature, alike[:3])]
    if f'"{wanted[1]}' in query:
        lines.append(say("sql.quotes"))
    return "\n".join(lines)


def _table_help(tables: list[Table], error: str) -> str:
    """A small model overlooks the right table in a long list, so one with a like name is shown alone."""
    by_name = {_bare(table.name): table for table in tables}
    wanted = regex.search(r'(?:table:|relation) "?(?:\w+\.)*(\w+)', error)
    if wanted and (alike := difflib.get_close_matches(_bare(wanted[1]), by_name, 1, cutoff=0.85)):
        return say("sql.did_you_mean", table=_signature(by_name[alike[0]]))
    return _overview(tables, 1500)


def _mentioned(tables: list[Table], text: str) -> list[Table]:
    text = _bare(text)
    return [
        table for table in tables if regex.search(rf"(?<!\w){regex.escape(_bare(table.name))}(?!\w)", text)
    ]


def _bare(name: str) -> str:
    return name.replace('"', "").strip().casefold()


def _signature(table: Table) -> str:
    return f"{table.name}({', '.join(table.columns)})"


def _table_names(tables: list[Table]) -> str:
    return say("sql.tables", names=", ".join(table.name for table in tables))
