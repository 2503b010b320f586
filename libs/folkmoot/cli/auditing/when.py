"""Times, as people type them."""

import re
from datetime import datetime, time, timedelta

from folkmoot.wire.errors import Code, FolkmootError

_LONGEST = 64
_SECONDS = {
    "s sec second": 1,
    "m min minute": 60,
    "h hr hour": 3600,
    "d day": 86_400,
    "w week": 7 * 86_400,
}
_UNITS = {name: seconds for names, seconds in _SECONDS.items() for name in names.split()}
_AGO = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(?:([smhdw])|([a-z]{2,}?)s?)(?: ago)?")
_MONTH = re.compile(r"([0-9]{4})(?:[-/]([0-9]{1,2}))?")
_CLOCK_ALONE = re.compile(r"(?:(today|yesterday),? )?([0-9]{1,2}:.*)")
_HOUR_ALONE = re.compile(r"(?<![:0-9])([0-9]{1,2}) ?([ap]m)\b")
_ORDINAL = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b")
_DAYS_BACK = {"today": 0, "yesterday": 1}


def span_of(option: str, text: str, now: datetime) -> range:
    """The milliseconds that a year, a month, a day or a moment covers. The zone is local."""
    spelled = " ".join(text.lower().split())
    try:
        readings = _readings(spelled, now) if len(spelled) <= _LONGEST else set()
        spans = [range(*(round(each.timestamp() * 1000) for each in pair)) for pair in readings]
    except (ValueError, OverflowError, OSError):
        spans = []
    if len(spans) == 1:
        return spans[0]
    said = f"{option} {text[:_LONGEST]!r}"
    if spans:
        days = " or ".join(f"{start:%Y-%m-%d}" for start, _ in sorted(readings))
        raise FolkmootError(Code.INVALID_INPUT, f"{said} may be {days}", "Write the year first.")
    remedy = "Write it like 2026-03-01, 2026-03-01T14:30Z, '1 March 2026', yesterday, 2h or 7d."
    raise FolkmootError(Code.INVALID_INPUT, f"{said} is no time", remedy)


def _readings(text: str, now: datetime) -> set[tuple[datetime, datetime]]:
    if text == "now":
        return {(now, now)}
    if (ago := _AGO.fullmatch(text)) and (unit := _UNITS.get(ago[2] or ago[3])):
        then = now.astimezone() - timedelta(seconds=float(ago[1]) * unit)
        return {(then, then)}
    if text in _DAYS_BACK:
        return {_day(datetime.combine(now - timedelta(_DAYS_BACK[text]), time()))}
    if found := _MONTH.fullmatch(text):
        year, first, last = int(found[1]), int(found[2] or 1), int(found[2] or 12)
        return {(datetime(year, first, 1), datetime(year + last // 12, last % 12 + 1, 1))}
    from folkmoot.rows import moments

    text = _HOUR_ALONE.sub(r"\1:00 \2", _ORDINAL.sub("", text))
    text = re.sub(r" ?(utc|gmt)$", "z", text)
    if found := _CLOCK_ALONE.fullmatch(text):
        text = f"{now - timedelta(_DAYS_BACK.get(found[1], 0)):%Y-%m-%d} {found[2]}"
    return {(each, each) if ":" in text else _day(each) for each in moments(text).values()}


def _day(midnight: datetime) -> tuple[datetime, datetime]:
    return midnight, midnight + timedelta(days=1)
