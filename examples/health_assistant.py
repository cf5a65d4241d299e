"""Track each user's weight and BMI. The records are in health.db, so they outlast the program.

python examples/health_assistant.py user-1 "On 2026-04-01 I weighed 135 kg at 2.26 m. How has it changed?"
"""

import datetime
import sqlite3
import sys
from contextlib import closing
from typing import Annotated

from pydantic import Field

from react import Agent, Context, show, tool

QUESTION = "On 2026-03-01 I weighed 140 kg, and I am 2.26 m tall. Record that and tell me my BMI."


def sql(statement: str, *values: object) -> list[tuple]:
    with closing(sqlite3.connect("health.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS records (user, day, kg, bmi, PRIMARY KEY (user, day))")
        return database.execute(statement, values).fetchall()


@tool
def record_weight(
    day: datetime.date,
    weight_kg: Annotated[float, Field(gt=0)],
    height_m: Annotated[float, Field(gt=0, lt=3)],
    context: Context,  # set by the caller: the model can neither see nor choose the user
) -> str:
    """Save the user's weight on a day, and work out their BMI."""
    bmi = round(weight_kg / height_m**2, 1)
    sql("REPLACE INTO records VALUES (?, ?, ?, ?)", context["user"], day.isoformat(), weight_kg, bmi)
    return f"Saved. BMI: {bmi}"


@tool(read_only=True)
def weight_trend(context: Context) -> str:
    """List the user's saved weights, and the change since the first."""
    rows = sql("SELECT day, kg, bmi FROM records WHERE user = ? ORDER BY day", context["user"])
    if not rows:
        return "No records."
    lines = [f"{day}: {kg:g} kg, BMI {bmi}" for day, kg, bmi in rows]
    return "\n".join([*lines, f"Change: {rows[-1][1] - rows[0][1]:+.1f} kg"])


user, *words = sys.argv[1:] or ["user-1"]
agent = Agent(tools=[record_weight, weight_trend], instructions="You keep the user's weight records.")
show(agent.stream(" ".join(words) or QUESTION, context={"user": user}))
