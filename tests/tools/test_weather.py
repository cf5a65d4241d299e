import datetime
import logging
import traceback

import pytest

from react import ToolError
from react.tools import get_forecast, get_weather, weather_tools
from tests.tools.services import KEY

pytestmark = pytest.mark.usefixtures("services")


def test_the_weather_now():
    assert get_weather("Tokyo") == "Tokyo, Japan: partly cloudy, 21.5°C, humidity 40%, wind 11 km/h"


@pytest.mark.parametrize(
    ("city", "latitude"),
    [
        ("Paris", "48.85"),
        ("paris,france", "48.85"),
        ("Paris, USA", "33.66"),
        ("Paris, TX, US", "33.66"),
        ("北京", "39.91"),
        ("北京市，中国", "39.91"),
        ("新村, 四川", "30.1"),
    ],
)
def test_the_meant_place_is_chosen(services, city, latitude):
    get_weather(city)
    assert services.requests[-1]["latitude"] == latitude


@pytest.mark.parametrize(
    ("city", "message"),
    [
        ("Atlantis", "No place is named 'Atlantis'"),
        ("新村", "English name"),
        ("Paris, Peru", "There are: Paris, Île-de-France, France; Paris, Texas"),
        (" ", "city is empty"),
    ],
)
def test_no_such_place(city, message):
    with pytest.raises(ToolError, match=message):
        get_weather(city)


def test_one_day_of_forecast_reaches_tomorrow():
    tomorrow = datetime.date.today() + datetime.timedelta(1)
    lines = get_forecast("Tokyo", 1).splitlines()
    assert lines[2:] == [f"{tomorrow:%Y-%m-%d %a}: light rain, 9.5 to 17.5°C, precipitation 80%"]


def test_the_forecast_says_where_it_ends():
    *_, last_day, end = get_forecast("Tokyo", 30).splitlines()
    assert last_day.endswith("clear, 11 to 22°C")
    assert end == "The forecast goes no further."
    with pytest.raises(ToolError, match="negative"):
        get_forecast("Tokyo", -1)


def test_a_key_selects_openweathermap(services, monkeypatch):
    monkeypatch.setenv("OPENWEATHERMAP_API_KEY", KEY)
    assert get_weather("Tokyo") == "Tokyo, JP: light rain, 0°C, humidity 70%, wind 18 km/h"
    assert get_forecast("Tokyo", 1).splitlines() == [
        "Tokyo, JP:",
        "2026-03-01 Sun: light rain (part of the day), 0 to 1°C, precipitation 1%",
        "2026-03-02 Mon: light rain, 2 to 9°C, precipitation 9%",
    ]
    with pytest.raises(ToolError, match="no such city"):
        get_weather("Atlantis")
    services.always(200, {"list": [], "city": {"name": "Tokyo"}})
    with pytest.raises(ToolError, match="no forecast for Tokyo"):
        get_forecast("Tokyo")


def test_a_key_in_the_environment_does_not_go_to_a_given_address(services, monkeypatch):
    monkeypatch.setenv("OPENWEATHERMAP_API_KEY", KEY)
    assert "21.5°C" in weather_tools(base_url=services.url)[0]("Tokyo")
    assert KEY not in str(services.requests)


@pytest.mark.parametrize("status", [200, 401, 429])
def test_the_key_is_in_no_error_or_log(services, caplog, status):
    caplog.set_level(logging.DEBUG)
    services.always(status, {"message": f"Key {KEY} is blocked."})
    with pytest.raises(ToolError) as caught:
        weather_tools(KEY, base_url=services.url)[0]("Tokyo")
    assert "appid=***" in caplog.text
    assert KEY not in caplog.text + "".join(traceback.format_exception(caught.value))
