"""The weather now and in the coming days."""

import os

from react import Tool, ToolError, tool
from react.prompting.templates import say

from .weather_services import Day, OpenMeteo, OpenWeatherMap
from .web import required


def weather_tools(
    api_key: str | None = None, *, base_url: str | None = None, geocoding_url: str | None = None
) -> list[Tool]:
    """Make `get_weather` and `get_forecast`: from OpenWeatherMap if there is a key, else from Open-Meteo."""

    def service() -> OpenMeteo | OpenWeatherMap:
        # A key from the environment must not go to an address that may be Open-Meteo's.
        key = api_key or (None if base_url else os.environ.get("OPENWEATHERMAP_API_KEY"))
        return OpenWeatherMap(key, base_url) if key else OpenMeteo(base_url, geocoding_url)

    @tool(read_only=True)
    def get_weather(city: str) -> str:
        """Get the weather in a city right now."""
        place, now = service().now(required(city, "city"))
        return (
            f"{place}: {now.sky}, {_tenths(now.celsius)}°C, "
            f"humidity {now.humidity_percent:.0f}%, wind {now.wind_kmh:.0f} km/h"
        )

    @tool(read_only=True)
    def get_forecast(city: str, days: int = 6) -> str:
        """Get the daily weather forecast for a city.

        Args:
            days: How many days after today.
        """
        if days < 0:
            raise ToolError(say("weather.past"))
        place, forecast = service().days(required(city, "city"), days + 1)
        if not forecast:
            raise ToolError(say("weather.no_forecast", place=place))
        end = [say("weather.no_further")] if len(forecast) <= days else []
        return "\n".join([f"{place}:", *map(_line, forecast), *end])

    return [get_weather, get_forecast]


def _line(day: Day) -> str:
    chance = "" if day.precipitation_percent is None else f", precipitation {day.precipitation_percent:.0f}%"
    return f"{day.date:%Y-%m-%d %a}: {day.sky}, {_tenths(day.low)} to {_tenths(day.high)}°C{chance}"


def _tenths(number: float) -> str:
    return f"{round(number, 1):zg}"


WEATHER = get_weather, get_forecast = weather_tools()
