"""The date and time, here or in another time zone."""

import datetime
import functools
import zoneinfo

import regex

from react import ToolError, tool
from react.prompting.templates import say

_OFFSET = regex.compile(r"(?:utc|gmt)?_?([-+])([01]?\d)(?::?([0-5]\d))?")
# The names that models most often give for zones that the database lists under another.
_OTHER_NAMES = {
    "Asia/Shanghai": ("beijing", "asia/beijing", "china", "北京", "北京时间", "上海", "中国"),
    "Asia/Kolkata": ("india", "delhi", "new_delhi", "mumbai"),
    "America/Los_Angeles": ("san_francisco", "seattle", "pacific"),
    "America/New_York": ("boston", "eastern", "纽约"),
    "Asia/Tokyo": ("东京",),
    "Europe/London": ("伦敦",),
}


@tool(read_only=True, volatile=True)
def current_time(timezone: str | None = None) -> str:
    """Get the current date, time and weekday.

    Args:
        timezone: An IANA name (Area/City). Leave out for local time.
    """
    zone = _zone(timezone or "")
    now = datetime.datetime.now(datetime.UTC).astimezone(zone)
    return f"{now:%Y-%m-%d %H:%M:%S, %A}, {zone or 'local time'} (UTC{now.isoformat()[-6:]})"


def _zone(name: str) -> datetime.tzinfo | None:
    key = "_".join(name.lower().split())
    if key in ("", "local"):
        return None
    if offset := _OFFSET.fullmatch(key):
        sign, hours, minutes = offset.groups("0")
        return datetime.timezone(datetime.timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    if key not in _zone_names():
        raise ToolError(say("clock.unknown_zone", name=repr(name)))
    return zoneinfo.ZoneInfo(_zone_names()[key])


@functools.cache
def _zone_names() -> dict[str, str]:
    zones = sorted(zoneinfo.available_timezones())
    # Etc/GMT+8 is eight hours behind, so its last part must not stand for it.
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if not zone.startswith("Etc/")}
    others = {name: zone for zone, names in _OTHER_NAMES.items() for name in names}
    return cities | others | {zone.lower(): zone for zone in zones}
