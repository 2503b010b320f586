"""Every way to read a number or a date, by the convention that each reading assumes."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal

POINT, COMMA = "decimal point", "decimal comma"


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two before the last are India's.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{2,3}})*[{group} '\u2019]\d{{3}}"
    return re.compile(
        rf"([+-]?)(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?([eE][+-]?\d{{1,3}})?"
    )


_NUMBERS = {POINT: _number_pattern(".", ","), COMMA: _number_pattern(",", ".")}
_CLOCK = re.compile(r"(?:T|,? )(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|[+-][\d:]+)?$")
_DIGITS = re.compile(r"(\d+)[-/.] ?(\d+)[-/.] ?(\d+)")
_WORDED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def numbers(text: str) -> dict[str, Decimal]:
    readings = {}
    for convention, pattern in _NUMBERS.items():
        if match := pattern.fullmatch(text):
            sign, whole, fraction, exponent = match.groups("")
            digits = re.sub(r"\D", "", whole)
            readings[convention] = Decimal(f"{sign}{digits}.{fraction}{exponent}")
    return readings


def moments(text: str) -> dict[str, datetime]:
    text, clock = text.upper(), time()
    if match := _CLOCK.search(text):
        hour, rest, half, zone = match.groups("")
        hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
        try:
            text, clock = text[: match.start()], time.fromisoformat(f"{hours:02}:{rest}{zone}")
        except ValueError:
            return {}
    return {order: datetime.combine(day, clock) for order, day in _days(text).items()}


def _days(text: str) -> dict[str, date]:
    readings = {}
    if match := _DIGITS.fullmatch(text):
        a, b, c = match.groups()
        orders = {"year first": (a, b, c), "day first": (c, b, a), "month first": (c, a, b)}
        for order, (year, month, day) in orders.items():
            if len(year) == 4:
                with suppress(ValueError, OverflowError):
                    readings[order] = date(int(year), int(month), int(day))
    else:
        for pattern in _WORDED:
            with suppress(ValueError):
                readings["worded"] = datetime.strptime(re.sub("[-,.]", " ", text), pattern).date()
    return readings
