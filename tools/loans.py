"""Loans that are repaid in equal monthly payments."""

import math

from react import ToolError, tool
from react.prompting.templates import say


@tool(read_only=True)
def loan_payment(principal: float, years: float, annual_rate_percent: float) -> dict[str, float | str]:
    """Work out the equal monthly payment of a loan or mortgage, its total interest and total cost.

    Args:
        principal: The amount borrowed.
        years: The term.
        annual_rate_percent: The number before the % sign.
    """
    if not 0 < principal <= 1e13:
        raise ToolError(say("loans.wrong_principal"))
    if not 0.08 <= years <= 100:
        raise ToolError(say("loans.wrong_years"))
    if not 0 <= annual_rate_percent <= 1000:
        raise ToolError(say("loans.wrong_rate"))
    months, rate = round(years * 12), annual_rate_percent / 1200
    # 1 - (1 + rate)^-months, in a form that keeps its precision when the rate is tiny.
    monthly = principal * (rate / -math.expm1(-months * math.log1p(rate)) if rate else 1 / months)
    total = max(monthly * months, principal)
    # Such a rate is far more often a fraction, or has lost its decimal point, than a real one.
    if 0.001 <= annual_rate_percent < 0.2 or annual_rate_percent > 100:
        meant = annual_rate_percent * (100 if annual_rate_percent < 1 else 0.01)
        rates = {"meant": f"{meant:g}", "given": f"{annual_rate_percent:g}"}
        raise ToolError(say("loans.unlikely_rate", **rates, monthly=f"{monthly:.2f}", total=f"{total:.2f}"))
    return {
        "monthly_payment": round(monthly, 2),
        "total_interest": round(total - principal, 2),
        "total_payment": round(total, 2),
        "terms": say("loans.terms", months=months, rate=f"{annual_rate_percent:g}"),
    }
