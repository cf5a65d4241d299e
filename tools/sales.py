"""The best sellers in a SQLite table `sales(product, amount, region, month)`."""

import calendar
import functools
import sqlite3
import unicodedata
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import regex

from react import Tool, ToolError, tool
from react.errors import UsageError
from react.prompting.templates import say

from .sql.sqlite import read_only_uri

_TOP_TEN = """
    SELECT product, round(sum(amount), 2) AS total FROM sales
    WHERE region_key(region) = ? AND month_key(month) = ?
    GROUP BY product ORDER BY total DESC, product LIMIT 10
"""
_MONTH_NAMES = {
    name: str(number)
    for names in (calendar.month_name[1:], calendar.month_abbr[1:], [*"一二三四五六七八九十", "十一", "十二"])
    for number, name in enumerate(map(str.lower, names), 1)
}
_MONTH_NAME = regex.compile(r"\L<names>", names=list(_MONTH_NAMES))
_YEAR_FIRST = regex.compile(
    r"(?P<year>\d{4})\D*(?P<month>1[0-2]|0?[1-9])(?:\s*月份?)?(?:(?:[-/.]|(?<=月|\d{6}))\d\d?日?(?:[ t].*)?)?"
)
_MONTH_FIRST = regex.compile(r"(?P<month>1[0-2]|0?[1-9])\D+(?P<year>\d{4})")


def sales_tool(database: str | Path | None = None) -> Tool:
    """Make `query_sales_db` for your own SQLite file. Without one, it reads the sample data."""
    if database is not None and not Path(database).is_file():
        raise UsageError(f"There is no database file {database}.")
    uri = None if database is None else read_only_uri(Path(database).resolve())

    @tool(read_only=True)
    def query_sales_db(region: str, month: str) -> list[dict[str, Any]]:
        """List the ten best-selling products of a region in a month, highest sales amount first.

        Args:
            region: The region's name.
            month: YYYY-MM.
        """
        with closing(sqlite3.connect(uri, uri=True) if uri else _sample()) as connection:
            connection.create_function("region_key", 1, _region_key)
            connection.create_function("month_key", 1, _month_key)
            rows = connection.execute(_TOP_TEN, (_region_key(region), _month_key(month))).fetchall()
            if not rows:
                regions, months = _known(connection, "region", str), _known(connection, "month", _month_key)
                raise ToolError(
                    say("sales.nothing", region=region, month=month, regions=regions, months=months)
                )
        return [
            {"product": name, "amount": int(total) if total and total % 1 == 0 else total}
            for name, total in rows
        ]

    return query_sales_db


def _sample() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:")
    connection.executescript((files(__package__) / "sample_sales.sql").read_text("utf-8"))
    return connection


def _known(connection: sqlite3.Connection, column: str, written: Callable[[Any], str]) -> str:
    found = connection.execute(f"SELECT DISTINCT {column} FROM sales WHERE {column} IS NOT NULL")
    values = sorted({written(value) for (value,) in found})
    return ", ".join(values if len(values) <= 40 else [*values[:20], "...", *values[-20:]]) or "none"


@functools.lru_cache(1024)  # SQLite calls it for every row
def _region_key(region: object) -> str:
    """华东, 华东区 and 华东地区 are one region."""
    return regex.sub(r"(?<=..)\s*(?:[地大片]?区域?|\bregion)$", "", _folded(region))


@functools.lru_cache(1024)
def _month_key(month: object) -> str:
    """2026-03, 2026年3月, 2026/3 and March 2026 are one month."""
    text = _MONTH_NAME.sub(lambda name: _MONTH_NAMES[name[0]], _folded(month))
    found = _YEAR_FIRST.fullmatch(text) or _MONTH_FIRST.fullmatch(text)
    return f"{found['year']}-{found['month']:0>2}" if found else text


def _folded(value: object) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip().casefold()


query_sales_db = sales_tool()
