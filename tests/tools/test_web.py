"""What all web tools do when a service fails."""

import socket
import threading

import pytest

from react import ToolError
from react.middleware import retry_tools
from react.tools import (
    convert_currency,
    get_forecast,
    get_weather,
    search_tool,
    weather_tools,
    web,
    web_search,
    wikipedia,
)
from tests.support.doors import action, final, scripted

CALLS = {
    "weather": lambda: get_weather("Paris"),
    "forecast": lambda: get_forecast("Paris"),
    "weather with a key": lambda: weather_tools("key")[0]("Tokyo"),
    "forecast with a key": lambda: weather_tools("key")[1]("Tokyo"),
    "currency": lambda: convert_currency(1, "USD", "EUR"),
    "wikipedia": lambda: wikipedia("Einstein"),
    "search": lambda: web_search("tea"),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_failures_are_one_short_line(services, call):
    for status, body, message in [
        (503, "<html>Busy</html>", r"answered with HTTP 503\.$"),
        (400, {"error": True, "reason": "Bad\nvalue."}, r"HTTP 400: Bad value\.$"),
        (200, "", "cannot be read"),
        (200, "<html>Log in</html>", "cannot be read"),
        (200, [None], "cannot be read"),
    ]:
        services.always(status, body)
        with pytest.raises(ToolError, match=message):
            call()


def test_a_huge_reply_is_refused(services):
    services.always(200, " " * (web.MAX_BYTES + 1))
    with pytest.raises(ToolError, match="more than 5,000,000 bytes"):
        web_search("tea")


def test_a_silent_service_is_given_up(services, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", 0.05)
    services.route = lambda path, query: (threading.Event().wait(0.3) or 200, "")
    with pytest.raises(ToolError, match="did not answer"):
        web_search("tea")


def test_an_address_that_does_not_work():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound.getsockname()[1]}"
        with pytest.raises(ToolError, match="cannot be reached"):
            search_tool(f"http://{address}")("tea")
        with pytest.raises(ToolError, match="not an http"):
            search_tool(address)("tea")


def test_the_user_agent_carries_the_operators_contact(services, monkeypatch):
    monkeypatch.setenv("REACT_CONTACT", "ops@example.org\r\n")
    wikipedia("Einstein")
    assert services.requests[0]["agent"].startswith("text-react/")
    assert services.requests[0]["agent"].endswith(" (ops@example.org)")


@pytest.mark.parametrize(("status", "attempts"), [(503, 3), (429, 3), (400, 1)])
def test_a_passing_failure_is_retried_by_default(services, status, attempts):
    services.always(status, "")
    replies = action("web_search", query="tea"), final()
    scripted(*replies, tools=[web_search], middleware=[retry_tools(delay=0)]).run("Tea?")
    assert len(services.requests) == attempts
