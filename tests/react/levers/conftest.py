import pytest

from react import tool


@pytest.fixture
def ran():
    return []


@pytest.fixture
def desk(ran):
    """A theatre's box office, as plain functions that note each call."""

    def credit(ticket: int, amount: float, notify: bool = True) -> str:
        """Give money back for a ticket."""
        ran.append(("credit", ticket, amount))
        return f"Receipt {len(ran)} is pending."

    def void(ticket: int) -> str:
        """Make a ticket invalid."""
        raise RuntimeError("The ticket is locked.")

    def mail(to: str, text: str) -> None:
        """Send an email."""
        ran.append(("mail", to))

    def takings() -> int:
        """What is in the till."""
        ran.append(("takings",))
        return 900 - len(ran)

    return [tool(function) for function in (credit, void, mail, takings)]
