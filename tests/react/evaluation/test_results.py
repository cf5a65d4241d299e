import pytest

from react.evaluation import wilson


@pytest.mark.parametrize(
    ("solved", "tasks", "interval"),
    [(8, 10, (0.4902, 0.9433)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1)), (0, 0, (0, 1))],
)
def test_wilson(solved, tasks, interval):
    assert wilson(solved, tasks) == interval
