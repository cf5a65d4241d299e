import runpy
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--solutions", action="store_true", help="Test the solutions in place of the exercises.")


@pytest.fixture
def work(request):
    """The names in the file of the lesson that the test is named after."""
    folder = "solutions" if request.config.getoption("--solutions") else "exercises"
    lesson = request.node.name.split("_")[1]
    return runpy.run_path(str(Path(__file__).parent / folder / f"{lesson}.py"))
