from datetime import datetime

import pytest

from wirecode import WirecodeError
from wirecode.features.schedules import times

PARIS = times.zone_of("Europe/Paris")


def moment(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


NOW = moment("2031-05-05 12:00+02:00")  # a Monday


def firings(cron, start, count, zone=PARIS):
    found = [moment(start)]
    for _ in range(count):
        found.append(times.next_match(cron, found[-1], zone))
    return [times.local(each, zone).strftime("%d %H:%M%z")[:-2] for each in found[1:]]


@pytest.mark.parametrize("tz", ["Europe/Paris", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_a_time_of_day_comes_once_when_the_clocks_change(tz):
    zone = times.zone_of(tz)
    assert firings("30 2 * * *", "2031-03-29 12:00+01:00", 2, zone) == [
        "30 03:00+02",
        "31 02:30+02",
    ]
    assert firings("30 2 * * *", "2031-10-25 12:00+02:00", 2, zone) == [
        "26 02:30+02",
        "27 02:30+01",
    ]
    # A server that starts in the repeated hour must not find that time ahead of it again.
    assert firings("30 2 * * *", "2031-10-26 02:10+01:00", 1, zone) == ["27 02:30+01"]


def test_an_hourly_schedule_keeps_its_pace_through_the_repeated_hour():
    hours = firings("0 * * * *", "2031-10-26 01:30+02:00", 3)
    assert hours == ["26 02:00+02", "26 02:00+01", "26 03:00+01"]


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("0 9 7 * 5", ["07", "09", "16"]),
        ("0 9 */10 * 5", ["09", "11", "16"]),
        ("0 9 * * 7", ["11", "18", "25"]),
        ("0 9 * may MON-tue", ["06", "12", "13"]),
        ("0 9 6/10 * *", ["06", "16", "26"]),
    ],
)
def test_the_day_fields(cron, days):
    assert [each[:2] for each in firings(cron, "2031-05-05 12:00+02:00", 3)] == days


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("", "five fields"),
        ("@daily", "five fields"),
        ("* * * * * *", "five fields"),
        ("61 * * * *", "bad minute"),
        ("*/0 * * * *", "bad minute"),
        ("0 9-5 * * *", "bad hour"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("0 0 * * funday", "bad day-of-week"),
        ("² * * * *", "bad"),
    ],
)
def test_a_bad_expression_gets_one_line(cron, cause):
    with pytest.raises(WirecodeError, match=cause) as caught:
        times.first_match(cron, NOW, PARIS)
    assert "\n" not in caught.value.message


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("17:30", "2031-05-05 17:30+02:00"),
        ("9AM", "2031-05-06 09:00+02:00"),
        ("tomorrow 13:00", "2031-05-06 13:00+02:00"),
        ("2031-12-01 08:00", "2031-12-01 08:00+01:00"),
        ("2031-12-01T08:00Z", "2031-12-01 09:00+01:00"),
    ],
)
def test_single_times(text, meant):
    assert times.at_time(text, NOW, PARIS) == moment(meant)


def test_durations():
    assert times.after_duration("1h 30 Min", 0) == times.after_duration("1.5h", 0) == 5_400_000
    for text in ("", "20", "-5m", "5 parsecs", "9999w"):
        with pytest.raises(WirecodeError, match=r"not a duration|five years"):
            times.after_duration(text, NOW)
    for text in ("25:00", "2031-05-06", "2020-01-01 09:00", "today 9:00"):
        with pytest.raises(WirecodeError, match=r"not a time|has passed"):
            times.at_time(text, NOW, PARIS)
