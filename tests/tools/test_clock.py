import datetime

import pytest

from react import ToolError
from react.tools import current_time


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("UTC", 0), ("asia/tokyo", 9), ("Hong Kong", 8), ("北京", 8), ("GMT+8", 8), ("UTC-03:30", -3.5)],
)
def test_zones(zone, hours):
    stamp, weekday, offset = current_time(zone).split(", ")
    told = datetime.datetime.fromisoformat(stamp + offset[-7:-1])
    assert told.utcoffset() == datetime.timedelta(hours=hours)
    assert abs(told - datetime.datetime.now(datetime.UTC)) < datetime.timedelta(minutes=1)
    assert weekday == f"{told:%A}"


def test_local_time_is_the_default():
    assert abs(datetime.datetime.fromisoformat(current_time()[:19]) - datetime.datetime.now()).seconds < 60


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../UTC", "UTC+25"])
def test_an_unknown_zone(zone):
    with pytest.raises(ToolError, match="Unknown time zone"):
        current_time(zone)
