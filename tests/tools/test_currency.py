import pytest

from react import ToolError
from react.tools import convert_currency, currency_tool


@pytest.mark.parametrize(
    ("args", "start"),
    [
        ((100, "USD", "CNY"), "100 USD = 720.00 CNY (rate 7.2 on 20"),
        ((1234567.5, " usd", "人民币"), "1234567.5 USD = 8888886.00 CNY"),
        ((1, "KRW", "USD"), "1 KRW = 0.000714 USD (rate 0.00071429"),
    ],
)
def test_conversions(services, args, start):
    assert currency_tool(services.url + "/")(*args).startswith(start)


def test_what_needs_no_request(services):
    assert convert_currency(5, "RMB", "CNY") == "5 CNY = 5 CNY"
    for name in ("dollars", "../x", ""):
        with pytest.raises(ToolError, match="three-letter"):
            convert_currency(1, name, "EUR")
    assert services.requests == []


def test_the_services_refusals(services):
    with pytest.raises(ToolError, match="invalid currency: ABC"):
        convert_currency(1, "ABC", "EUR")
    services.always(404, {"status": 404, "message": "not found"})
    with pytest.raises(ToolError, match="no rate for this pair"):
        convert_currency(1, "USD", "EUR")
