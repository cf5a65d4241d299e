import pytest

from react import ToolError
from react.tools import loan_payment


def test_a_mortgage():
    assert loan_payment(1_000_000, 30, 3.25) == {
        "monthly_payment": 4352.06,
        "total_interest": 566742.75,
        "total_payment": 1566742.75,
        "terms": "360 months at 3.25% a year",
    }


@pytest.mark.parametrize("rate", [0, 1e-14])
def test_no_interest(rate):
    result = loan_payment(1200, 0.5, rate)
    assert (result["monthly_payment"], result["total_interest"], result["total_payment"]) == (200, 0, 1200)


@pytest.mark.parametrize(
    ("args", "name"),
    [
        ((0, 1, 1), "principal"),
        ((float("nan"), 1, 1), "principal"),
        ((1, 360, 1), "years"),
        ((1, 1, -1), "rate"),
    ],
)
def test_impossible_loans(args, name):
    with pytest.raises(ToolError, match=name):
        loan_payment(*args)


def test_a_rate_written_as_a_fraction_is_questioned():
    with pytest.raises(ToolError, match=r"give 3\.25 as the rate\. .* 0\.0325%: 2791\.38 a month"):
        loan_payment(1_000_000, 30, 0.0325)


def test_a_rate_that_lost_its_decimal_point_is_questioned():
    with pytest.raises(ToolError, match=r"give 3\.25 as the rate\. Only if the rate really is 325%"):
        loan_payment(1_000_000, 30, 325)
