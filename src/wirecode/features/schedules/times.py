"""When a schedule is due: cron expressions, durations and times of day, in one time zone.

Moments are milliseconds since 1970, as everywhere else.
"""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line

DAY = 86_400_000
HORIZON = 5 * 366 * DAY
LONGEST_TEXT = 500
MOST_COUNTED = 1000  # missed times
JUST_NOW = 60_000  # a time that passed while the command was starting is no mistake
UNITS = {
    1000: ("s", "sec", "secs", "second", "seconds"),
    60_000: ("m", "min", "mins", "minute", "minutes"),
    3_600_000: ("h", "hr", "hrs", "hour", "hours"),
    DAY: ("d", "day", "days"),
    7 * DAY: ("w", "week", "weeks"),
}
_AMOUNT = r"(\d{1,12}(?:\.\d+)?) *([a-z]+) *"
_FIELDS = 'five fields (minute, hour, day of month, month, day of week), as in "0 9 * * 1-5"'


def zone_of(tz: str | None) -> tzinfo:
    """The zone of a process whose variable TZ has this value."""
    name = "/etc/localtime" if tz is None else tz.removeprefix(":")
    if name.startswith("/"):
        with suppress(OSError, ValueError), open(name, "rb") as file:
            return ZoneInfo.from_file(file)
    elif name:
        with suppress(LookupError, OSError, ValueError):
            return ZoneInfo(name)
        # A rule such as "CET-1CEST,M3.5.0,M10.5.0/3" is what ends a zone's file.
        empty = struct.pack(">4sc15x6l", b"TZif", b"2", 0, 0, 0, 0, 1, 1) + bytes(7)
        with suppress(ValueError):
            return ZoneInfo.from_file(io.BytesIO(empty + empty + f"\n{name}\n".encode()))
    if tz and not name.startswith("/") and name != "UTC":
        raise _mistake(f"TZ={_quoted(tz)} is not a time zone, such as Europe/Paris.")
    return UTC


def local(moment: int, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(moment // 1000, zone)


def shown(moment: int, zone: tzinfo) -> str:
    when = local(moment, zone)
    return when.strftime("%a %Y-%m-%d %H:%M:%S %Z" if when.second else "%a %Y-%m-%d %H:%M %Z")


# ---- Cron expressions


def first_match(cron: str, now: int, zone: tzinfo) -> int:
    """Raises if the expression is bad, or matches no time soon."""
    if len(cron.split()) != 5 or len(cron) > LONGEST_TEXT:
        raise _mistake(f"The cron expression {_quoted(cron)} needs {_FIELDS}.")
    try:
        first = next(_matches(cron, now, zone), None)
        in_words(cron)
    except (CronSimError, ValueError, TypeError, AssertionError) as error:
        cause = str(error).lower() if isinstance(error, CronSimError) else "bad field"
        raise _mistake(f"The cron expression {_quoted(cron)} has a {cause}.") from None
    if first is None or first > now + HORIZON:
        raise _mistake(f"The cron expression {_quoted(cron)} matches no time in five years.")
    return first


def next_match(cron: str, after: int, zone: tzinfo) -> int | None:
    return next(_matches(cron, after, zone), None)


def count_matches(cron: str, after: int, until: int, zone: tzinfo) -> int:
    passed = takewhile(lambda moment: moment <= until, _matches(cron, after, zone))
    return sum(1 for _ in islice(passed, MOST_COUNTED - 1))


def in_words(cron: str) -> str:
    return CronSim(_either_day(cron), datetime.min).explain()


def _matches(cron: str, after: int, zone: tzinfo) -> Iterator[int]:
    """Rising, so a time of day that a change of the clocks repeats or skips comes once."""
    for match in CronSim(_either_day(cron), local(after, zone)):
        if (moment := int(match.timestamp()) * 1000) > after:
            yield moment
            after = moment


def _either_day(cron: str) -> str:
    """With both day fields set, either may match. The library differs if one begins with `*/`."""
    minute, hour, day, month, weekday = cron.split()
    if "*" not in (day, weekday):
        day, weekday = day.replace("*", "1-31"), weekday.replace("*", "0-6")
    return " ".join([minute, hour, day, month, weekday])


# ---- Single times


def after_duration(text: str, now: int) -> int:
    written = text.strip().lower()
    sizes = {name: size for size, names in UNITS.items() for name in names}
    parts = re.findall(_AMOUNT, written[:LONGEST_TEXT])
    if not parts or re.sub(_AMOUNT, "", written) or any(unit not in sizes for _, unit in parts):
        raise _mistake(f"{_quoted(text)} is not a duration, such as 90s, 20m, 1h30m or 2d.")
    return _near(now + round(sum(float(n) * sizes[unit] for n, unit in parts)), now, text)


def at_time(text: str, now: int, zone: tzinfo) -> int:
    """A time of day means its next occurrence."""
    try:
        moment = _moment(text.strip(), local(now, zone))
    except (ValueError, OverflowError):
        examples = '17:30, 9am, "tomorrow 9:00" or "2031-05-04 17:30"'
        raise _mistake(f"{_quoted(text)} is not a time, such as {examples}.") from None
    if moment < now - JUST_NOW:
        raise _mistake(f"{_quoted(text)} has passed: it is {shown(now, zone)}.")
    return _near(moment, now, text)


def _moment(text: str, now: datetime) -> int:
    pattern = r"(?:(today|tomorrow) +)?(\d\d?)(?::(\d\d)(?::(\d\d))?)? *(am|pm)?"
    if (found := re.fullmatch(pattern, text.lower())) and (found[3] or found[5]):
        day, hours, minutes, seconds, half = found.groups()
        hour = datetime.strptime(hours + half, "%I%p").hour if half else int(hours)
        of_day = time(hour, int(minutes or 0), int(seconds or 0))
        when = datetime.combine(now.date(), of_day, now.tzinfo)
        if day == "tomorrow" or (not day and when.timestamp() < now.timestamp()):
            when += timedelta(days=1)
    elif ":" in text:  # a date alone names no time
        when = datetime.fromisoformat(text.upper())
        when = when if when.tzinfo else when.replace(tzinfo=now.tzinfo)
    else:
        raise ValueError(text)
    return round(when.timestamp() * 1000)


def _near(moment: int, now: int, text: str) -> int:
    if moment > now + HORIZON:
        raise _mistake(f"{_quoted(text)} is more than five years away.")
    return moment


def _quoted(text: str) -> str:
    return f'"{one_line(text, 60)}"'


def _mistake(message: str) -> WirecodeError:
    return WirecodeError("INVALID", message)
