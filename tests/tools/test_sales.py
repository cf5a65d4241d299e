import sqlite3
from contextlib import closing

import pytest

from react import ToolError
from react.errors import UsageError
from react.tools import query_sales_db, sales_tool


@pytest.mark.parametrize(
    ("region", "month"),
    [
        ("华东", "2026-03"),
        ("华东区", "2026年3月"),
        (" 华东地区", "2026年三月份"),
        ("华东大区", "2026/3"),
        ("华东", "202603"),
        ("华东", "March 2026"),
        ("华东", "２０２６－０３"),
        ("华东", "2026-03-01"),
    ],
)
def test_the_top_ten_of_the_sample(region, month):
    rows = query_sales_db(region, month)
    assert len(rows) == 10
    assert rows[:2] == [
        {"product": "智能手机", "amount": 1374000},
        {"product": "笔记本电脑", "amount": 1181000},
    ]


@pytest.mark.parametrize(
    ("region", "month"),
    [
        ("East", "2026-03"),
        ("华东", "上个月"),
        ("华东", "2026-13"),
        ("华东", "2026-111"),
        ("' OR 1=1 --", "2026-03"),
    ],
)
def test_no_match_tells_what_there_is(region, month):
    with pytest.raises(ToolError, match=r"Regions: 华东, 华中, .*Months: 2026-01, 2026-02, 2026-03"):
        query_sales_db(region, month)


def test_your_own_database_is_summed_by_product(tmp_path):
    path = tmp_path / "my sales #1?.db"
    rows = [
        ("tea", 0.1, "North", "2025-11"),
        ("tea", 0.2, "north", "2025年11月"),
        ("jam", 0.25, "North", "2025-11-30"),
        ("oil", 9, "North", "2025-01"),
    ]
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE sales (product, amount, region, month)")
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?, ?)", rows)
    assert sales_tool(path)("North region", "2025年十一月") == [
        {"product": "tea", "amount": 0.3},
        {"product": "jam", "amount": 0.25},
    ]


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(UsageError, match="no database file"):
        sales_tool(tmp_path / "missing.db")
    assert not list(tmp_path.iterdir())
