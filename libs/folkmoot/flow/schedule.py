"""When a `cron` trigger ticks. Times are milliseconds since 1970."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from folkmoot.flow.edge import OWN_TYPES
from folkmoot.flow.fields import suggest
from folkmoot.wire.content import token

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = 'Give minute, hour, day, month and weekday, as in "0 9 * * 1-5".'


def cron_expression(text: str) -> str:
    expression = _NICKNAMES.get(text.strip().lower()) or " ".join(text.upper().split())
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{text!r} is no schedule: {str(error).lower()}. {_FIELDS}") from None
    except StopIteration:
        raise ValueError(f"{text!r} never comes") from None
    return expression


def time_zone(name: str) -> str:
    """One that is the same on every machine, which `localtime` is not."""
    known = {each.lower(): each for each in available_timezones() - {"localtime"}}
    if name.lower() in known:
        return known[name.lower()]
    city = f"/{name.lower().replace(' ', '_')}"
    remedy = suggest(next((known[k] for k in known if k.endswith(city)), name), known.values())
    if not remedy.startswith("Did"):
        remedy = "Name one such as Europe/Berlin."
    raise ValueError(f"there is no time zone {name!r}. {remedy}")


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: str
    timezone: str
    catch_up: int
    """How late a tick may still fire."""

    @property
    def type(self) -> str:
        """Of its events."""
        return f"{OWN_TYPES}tick.{token(self.cron, self.timezone, str(self.catch_up))[:16]}"

    def local(self, moment: int) -> datetime:
        return datetime.fromtimestamp(moment // 1000, ZoneInfo(self.timezone))

    def ticks(self, after: int) -> Iterator[int]:
        moments = (round(each.timestamp()) * 1000 for each in CronSim(self.cron, self.local(after)))
        # Within a repeated hour, a fixed time is placed in the first pass, which may be over.
        return (each for each in moments if each > after)

    def due(self, done: int, now: int) -> int | None:
        """The latest tick since `done`, unless even that is too late."""
        earliest, reach = max(done, now - self.catch_up - 1), 1000
        while True:
            after = max(earliest, now - reach)
            tick = max(takewhile(lambda each: each <= now, self.ticks(after)), default=None)
            if tick or after == earliest:
                return tick
            reach *= 8
