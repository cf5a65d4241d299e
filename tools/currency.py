"""Convert money at the daily reference rates that Frankfurter publishes."""

import math
from decimal import Decimal

import regex

from react import Tool, ToolError, tool
from react.prompting.templates import say

from .web import Service

# Only names that mean one currency: not "dollar", "$" or "¥".
_NAMES = {
    "CNY": ("RMB", "YUAN", "人民币"),
    "EUR": ("EURO", "EUROS", "€", "欧元"),
    "GBP": ("£", "英镑"),
    "HKD": ("港币", "港元"),
    "JPY": ("YEN", "日元"),
    "KRW": ("韩元",),
    "USD": ("US$", "美元", "美金"),
}
_CODES = {name: code for code, names in _NAMES.items() for name in names}


def currency_tool(base_url: str | None = None) -> Tool:
    """Make `convert_currency` for a Frankfurter server."""
    advice = {404: "currency.no_rate"}
    service = Service("Frankfurter", base_url, "REACT_FRANKFURTER_URL", "https://api.frankfurter.dev", advice)

    @tool(read_only=True)
    def convert_currency(amount: float, from_currency: str, to_currency: str) -> str:
        """Convert money at the latest exchange rate. Currencies are three-letter ISO codes."""
        source, target = _code(from_currency), _code(to_currency)
        if not math.isfinite(amount):
            raise ToolError(say("currency.not_a_number"))
        if source == target:
            return f"{_plain(amount)} {source} = {_plain(amount)} {target}"
        with service.get(f"/v2/rate/{source}/{target}", {}) as reply:
            rate, date = float(reply["rate"]), reply["date"]
        converted = Decimal(str(amount)) * Decimal(str(rate))
        written = _plain(float(f"{converted:.3g}")) if abs(converted) < 0.1 else f"{converted:.2f}"
        return f"{_plain(amount)} {source} = {written} {target} (rate {_plain(rate)} on {date})"

    return convert_currency


def _code(currency: str) -> str:
    name = currency.strip().upper()
    code = _CODES.get(name, name)
    if not regex.fullmatch("[A-Z]{3}", code):
        raise ToolError(say("currency.not_a_code", currency=repr(currency)))
    return code


def _plain(number: float) -> str:
    return f"{Decimal(str(number)).normalize():f}"


convert_currency = currency_tool()
