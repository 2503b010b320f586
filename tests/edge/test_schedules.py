from datetime import datetime
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from folkmoot.flow.schedule import Schedule

HOUR = 3_600_000


def at(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def berlin(cron, catch_up=HOUR):
    return Schedule(cron, "Europe/Berlin", catch_up)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", "2027-03-28T00:00+01:00", ["28T03:00:00+02:00", "29T02:30:00+02:00"]),
        ("30 2 * * *", "2027-10-31T00:00+02:00", ["31T02:30:00+02:00", "01T02:30:00+01:00"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["01T02:30:00+01:00", "02T02:30:00+01:00"]),
        ("30 * * * *", "2027-03-28T01:00+01:00", ["28T01:30:00+01:00", "28T03:30:00+02:00"]),
        ("30 * * * *", "2027-10-31T02:00+02:00", ["31T02:30:00+02:00", "31T02:30:00+01:00"]),
    ],
)
def test_a_fixed_time_fires_once_a_day_and_an_hourly_one_each_real_hour(cron, after, expected):
    schedule = berlin(cron)
    ticks = islice(schedule.ticks(at(after)), 2)
    assert [schedule.local(each).isoformat()[8:] for each in ticks] == expected


def test_only_the_latest_missed_tick_fires_and_only_if_it_is_recent():
    down, nine = at("2027-01-01T00:00+01:00"), at("2027-01-05T09:00+01:00")
    assert berlin("0 9 * * *").due(down, nine + HOUR) == nine
    assert berlin("0 9 * * *").due(down, nine + HOUR + 1) is None
    assert berlin("0 9 * * *", 100 * HOUR).due(down, nine + 5 * HOUR) == nine
    assert berlin("0 9 * * *").due(nine, nine + 1) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    cron=st.sampled_from(["30 2 * * *", "0,30 1-3 * * *", "*/20 * * * *", "15 */2 * * *"]),
    change=st.sampled_from(
        [
            ("Europe/Berlin", "2027-03-28T01:00Z"),
            ("Europe/Berlin", "2027-10-31T01:00Z"),
            ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
            ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
        ]
    ),
    offset=st.integers(-2 * HOUR, 3 * HOUR),
)
def test_gateways_agree_on_the_ticks_whenever_each_looks(cron, change, offset):
    zone, moment = change
    schedule, start = Schedule(cron, zone, 48 * HOUR), at(moment) - 30 * HOUR
    ticks, now = list(islice(schedule.ticks(start), 120)), at(moment) + offset
    assert schedule.due(start, now) == max(each for each in ticks if each <= now)
    assert next(schedule.ticks(now)) == min(each for each in ticks if each > now)
