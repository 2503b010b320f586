import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.cli.auditing.when import span_of
from folkmoot.wire.errors import FolkmootError

NOW = datetime(2026, 3, 29, 12)


@pytest.fixture
def berlin():
    """Its clocks go forward on the morning of NOW."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("spellings", "start", "hours"),
    [
        ("2026-03-13|2026/3/13|13.03.2026|3/13/2026|13 March 2026|Mar 13th, 2026", "03-12 23", 24),
        ("2026-03-01T14:00Z|2026-03-01 15:00|1 mar 2026 3pm|2026-03-01 14:00 UTC", "03-01 14", 0),
        ("2026-03-01T09:00:00.000-05:00| 1  March 2026, 3:00 PM ", "03-01 14", 0),
        ("today|Today|2026-03-29", "03-28 23", 23),
        ("yesterday", "03-27 23", 24),
        ("now|12:00|today 12pm|0s", "03-29 10", 0),
        ("2h|120m|2 hours ago|120 mins|7200s", "03-29 08", 0),
        ("1d|1 day ago|24h|yesterday 11:00", "03-28 10", 0),
        ("2026-02|2026/2", "01-31 23", 28 * 24),
    ],
)
def test_a_time_is_read_however_it_is_spelled(berlin, spellings, start, hours):
    first = int(datetime.fromisoformat(f"2026-{start}").replace(tzinfo=UTC).timestamp() * 1000)
    for text in spellings.split("|"):
        span = span_of("--since", text, NOW)
        assert (span.start, span.stop) == (first, first + hours * 3_600_000), text


def test_a_date_with_two_readings_is_refused():
    with pytest.raises(FolkmootError, match="may be 2026-03-04 or 2026-04-03"):
        span_of("--since", "03/04/2026", NOW)


@pytest.mark.parametrize("text", ["", "soon", "5", "5ms", "2026-13", "2026-02-30", "9" * 30 + "d"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(FolkmootError, match=r"--until .* is no time"):
        span_of("--until", text, NOW)


@given(st.text("0123456789-/:. tzdpm+", max_size=30))
def test_nothing_else_goes_wrong(text):
    try:
        span = span_of("--since", text, NOW)
    except FolkmootError as error:
        assert "--since" in str(error)
    else:
        assert span.start <= span.stop
