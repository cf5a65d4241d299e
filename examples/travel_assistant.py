"""Flights, a forecast and a currency conversion, from one question. The flights are sample data."""

import sys
from typing import Literal

from react import Agent, show, tool
from react.tools import convert_currency, get_forecast

City = Literal["Beijing", "Shanghai", "Tokyo"]  # the model is shown the choices, and held to them

SAMPLE_FLIGHTS = {
    ("Beijing", "Tokyo"): ["XX101 at 08:30, 2400 CNY", "XX105 at 14:10, 1800 CNY"],
    ("Shanghai", "Tokyo"): ["XX201 at 09:15, 1500 CNY"],
    ("Tokyo", "Beijing"): ["XX102 at 17:45, 2100 CNY"],
}
QUESTION = (
    "Find the cheapest flight from Beijing to Tokyo, convert its price to Japanese yen,"
    " and tell me tomorrow's weather in Tokyo."
)


@tool(read_only=True)
def find_flights(origin: City, destination: City) -> str:
    """List the daily flights between two cities, with their prices."""
    flights = SAMPLE_FLIGHTS.get((origin, destination), ["none"])
    return "\n".join(["Sample flights, which cannot be booked:", *flights])


agent = Agent(tools=[find_flights, get_forecast, convert_currency], instructions="You help to plan trips.")
show(agent.stream(" ".join(sys.argv[1:]) or QUESTION))
