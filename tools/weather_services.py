"""Open-Meteo and OpenWeatherMap, read into one form."""

import datetime
import itertools
import statistics
from dataclasses import dataclass
from typing import Any

import regex

from react import ToolError
from react.prompting.templates import say

from .web import Service

_WMO_CODES = {
    0: "clear",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    48: "freezing fog",
    51: "light drizzle",
    53: "drizzle",
    55: "dense drizzle",
    56: "light freezing drizzle",
    57: "freezing drizzle",
    61: "light rain",
    63: "rain",
    65: "heavy rain",
    66: "light freezing rain",
    67: "freezing rain",
    71: "light snow",
    73: "snow",
    75: "heavy snow",
    77: "snow grains",
    80: "light showers",
    81: "showers",
    82: "violent showers",
    85: "light snow showers",
    86: "heavy snow showers",
    95: "thunderstorm",
    96: "thunderstorm with hail",
    99: "thunderstorm with heavy hail",
}


@dataclass(frozen=True)
class Now:
    sky: str
    celsius: float
    humidity_percent: float
    wind_kmh: float


@dataclass(frozen=True)
class Day:
    date: datetime.date
    sky: str
    low: float
    high: float
    precipitation_percent: float | None


class OpenMeteo:
    def __init__(self, base_url: str | None, geocoding_url: str | None) -> None:
        self._weather = Service("Open-Meteo", base_url, "REACT_OPEN_METEO_URL", "https://api.open-meteo.com")
        self._places = Service(
            "Open-Meteo", geocoding_url, "REACT_GEOCODING_URL", "https://geocoding-api.open-meteo.com"
        )

    def now(self, city: str) -> tuple[str, Now]:
        place, where = self._locate(city)
        fields = ("weather_code", "temperature_2m", "relative_humidity_2m", "wind_speed_10m")
        with self._weather.get("/v1/forecast", where | {"current": ",".join(fields)}) as reply:
            code, *numbers = (reply["current"][field] for field in fields)
            return place, Now(_WMO_CODES.get(code, "sky unknown"), *map(float, numbers))

    def days(self, city: str, count: int) -> tuple[str, list[Day]]:
        place, where = self._locate(city)
        fields = ("weather_code", "temperature_2m_min", "temperature_2m_max", "precipitation_probability_max")
        params = where | {"daily": ",".join(fields), "forecast_days": min(count, 16)}
        with self._weather.get("/v1/forecast", params) as reply:
            columns = (reply["daily"][field] for field in ("time", *fields))
            return place, [
                Day(datetime.date.fromisoformat(date), _WMO_CODES.get(code, "sky unknown"), low, high, chance)
                for date, code, low, high, chance in zip(*columns, strict=True)
                if low is not None and high is not None
            ]

    def _locate(self, city: str) -> tuple[str, dict[str, Any]]:
        name, *qualifiers = (part.strip() for part in regex.split("[,，]", city))
        chinese = bool(regex.search(r"\p{Han}", name))
        # Asked for 北京, the service may list only villages of that name, which have no population.
        spellings = [name.removesuffix("市"), name.removesuffix("市") + "市"] if chinese else [name]
        places = []
        for spelling in spellings:
            params = {
                "name": spelling,
                "count": 50 if qualifiers else 10,
                "language": "zh" if chinese else "en",
            }
            with self._places.get("/v1/search", params) as reply:
                places += [_Place.of(found) for found in reply.get("results", [])]
        if chinese and not qualifiers:
            places = [place for place in places if place.population]
        if not places:
            raise ToolError(say("weather.no_place", name=repr(name)))
        if chinese:
            places.sort(key=lambda place: -place.population)
        best = max(places, key=lambda place: sum(map(place.lies_in, qualifiers)))
        if any(qualifiers) and not any(map(best.lies_in, qualifiers)):
            known = "; ".join(dict.fromkeys(place.label for place in places[:5]))
            raise ToolError(say("weather.other_places", city=repr(city), known=known))
        return best.label, {"latitude": best.latitude, "longitude": best.longitude, "timezone": "auto"}


@dataclass(frozen=True)
class _Place:
    label: str
    areas: tuple[str, ...]
    population: int
    latitude: float
    longitude: float

    @classmethod
    def of(cls, found: dict[str, Any]) -> "_Place":
        names = [found[key] for key in ("name", "admin1", "country") if key in found]
        areas = tuple(found[key].casefold() for key in ("admin1", "country", "country_code") if key in found)
        label = ", ".join(dict.fromkeys(names))
        return cls(label, areas, found.get("population", 0), found["latitude"], found["longitude"])

    def lies_in(self, area: str) -> bool:
        area = area.casefold().replace(".", "")
        area = {"usa": "us", "uk": "gb"}.get(area, area)
        is_code = area.isascii() and len(area) <= 2
        return area in self.areas if is_code else any(area in own for own in self.areas)


class OpenWeatherMap:
    def __init__(self, api_key: str, base_url: str | None) -> None:
        self._params = {"appid": api_key.strip(), "units": "metric"}
        advice = {401: "weather.wrong_key", 404: "weather.no_city"}
        self._service = Service(
            "OpenWeatherMap", base_url, "REACT_OPENWEATHERMAP_URL", "https://api.openweathermap.org", advice
        )

    def now(self, city: str) -> tuple[str, Now]:
        with self._service.get("/data/2.5/weather", self._params | {"q": city}) as reply:
            main, sky = reply["main"], reply["weather"][0]["description"]
            now = Now(sky, float(main["temp"]), float(main["humidity"]), reply["wind"]["speed"] * 3.6)
            return _label(reply["name"], reply.get("sys", {})), now

    def days(self, city: str, count: int) -> tuple[str, list[Day]]:
        """The service gives three-hour steps in UTC, which are gathered into the city's own days."""
        with self._service.get("/data/2.5/forecast", self._params | {"q": city}) as reply:
            zone = datetime.timezone(datetime.timedelta(seconds=reply["city"].get("timezone", 0)))
            by_date = itertools.groupby(
                reply["list"], lambda step: datetime.datetime.fromtimestamp(step["dt"], zone).date()
            )
            days = [_day(date, list(steps)) for date, steps in by_date]
            return _label(reply["city"]["name"], reply["city"]), days[:count]


def _label(name: str, details: dict[str, Any]) -> str:
    return f"{name}, {details['country']}" if details.get("country") else name


def _day(date: datetime.date, steps: list[dict[str, Any]]) -> Day:
    temperatures = [step["main"]["temp"] for step in steps]
    sky = statistics.mode(step["weather"][0]["description"] for step in steps)
    chance = max((100 * step["pop"] for step in steps if "pop" in step), default=None)
    return Day(
        date,
        sky + (" (part of the day)" if len(steps) < 8 else ""),
        min(temperatures),
        max(temperatures),
        chance,
    )
