import pytest

from tests.tools.services import Services, running


@pytest.fixture
def services(monkeypatch):
    """Every web tool is aimed at loopback."""
    with running(Services()) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
