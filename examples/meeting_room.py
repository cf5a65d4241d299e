"""Book a meeting room. The arguments are a Pydantic model, and a person approves each booking."""

import datetime
import sys
from typing import Literal

import click
from pydantic import BaseModel, Field

from react import Agent, ToolError, show, tool

QUESTION = "Book room A on 2030-03-15 at 14:00 for 90 minutes."


class Booking(BaseModel):
    room: Literal["A", "B", "C"]
    day: datetime.date
    time: str = Field(pattern=r"^\d\d:\d\d$", description="When it starts, as HH:MM.")
    minutes: int = Field(gt=0, le=240)


booked: list[tuple[str, datetime.datetime, datetime.datetime]] = []


@tool(approval=True)
def book_room(booking: Booking) -> str:
    """Book a meeting room."""
    start = datetime.datetime.fromisoformat(f"{booking.day} {booking.time}")
    end = start + datetime.timedelta(minutes=booking.minutes)
    if any(room == booking.room and start < until and since < end for room, since, until in booked):
        raise ToolError(f"Room {booking.room} is taken at that time.")
    booked.append((booking.room, start, end))
    return f"Booked room {booking.room} from {start:%Y-%m-%d %H:%M} to {end:%H:%M}."


agent = Agent(tools=[book_room])
events = show(agent.stream(" ".join(sys.argv[1:]) or QUESTION, session="booking"))
while events[-1].stop == "approval":
    events = show(agent.stream_resume("booking", approve=click.confirm("Go ahead?", err=True)))
