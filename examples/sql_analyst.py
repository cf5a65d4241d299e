"""Answer questions from a database that the model can read but not change. The shop is sample data.

For your own data, pass `sql_tools` a SQLite file or a postgresql:// URL.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from react import Agent, show
from react.tools import sql_tools

QUESTION = "Which product has sold the most units in total, and how many?"

with tempfile.TemporaryDirectory() as folder:
    shop = Path(folder, "shop.db")
    with closing(sqlite3.connect(shop)) as database:
        database.executescript(Path(__file__).with_name("sample_shop.sql").read_text())

    agent = Agent(
        tools=sql_tools(shop),
        instructions="Answer from the database. List its tables first. If a query fails, correct it.",
    )
    show(agent.stream(" ".join(sys.argv[1:]) or QUESTION))
