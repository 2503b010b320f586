"""`alerts`: what the monitor has found, and the messages that were refused."""

import asyncio
import time
from dataclasses import asdict

from folkmoot.archive.alerts import Alerts
from folkmoot.cli.auditing.record import caught_up
from folkmoot.cli.terminal import compact, moment, say, show, show_json
from folkmoot.flow.fields import suggest
from folkmoot.host.directory import fetch_roster
from folkmoot.host.member import join
from folkmoot.monitoring.alert import Alert, clearing
from folkmoot.monitoring.detector import Series
from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MESSAGES, OPERATOR

_BARS = "▁▂▃▄▅▆▇█"
_PLOT_WIDTH = 60
_STALLED_SECONDS = 3


async def list_alerts(project: Project, *, only_open: bool, json: bool) -> None:
    await _monitor_caught_up(project)
    async with caught_up(project) as (archive, _):
        for each in () if only_open else archive.refusals():
            line = f"{each.kind}  message {each.position} from {each.agent}: {each.reason}"
            show(compact(asdict(each)) if json else line)
        for alert in Alerts().of(archive):
            if alert.state == "open" or not only_open:
                _tell(alert, json=json)


async def show_alert(project: Project, id: str, *, clear: bool, json: bool) -> None:
    alert = await _alert(project, id)
    if clear and alert.state == "open":
        async with join(project, OPERATOR, patience=10) as member:
            await member.send(member.sign(clearing(alert.id, member.now())))
        if (alert := await _alert(project, id)).state == "open":
            say("The monitor will clear it once it is running again.")
    _tell(alert, json=json)
    for line in () if json else _evidence(alert):
        show(f"    {line}")


async def _alert(project: Project, id: str) -> Alert:
    await _monitor_caught_up(project)
    async with caught_up(project) as (archive, _):
        known = {alert.id: alert for alert in Alerts().of(archive)}
    if id not in known:
        raise FolkmootError(Code.UNKNOWN_NAME, f"there is no alert {id!r}", suggest(id, known))
    return known[id]


async def _monitor_caught_up(project: Project) -> None:
    """The record has what it has raised so far, so neither it nor the stack need be up."""
    try:
        async with join(project, OPERATOR, patience=10) as member:
            end, read_to, moved_at = await member.bus.end_of(MESSAGES), 0, time.monotonic()
            while (roster := await fetch_roster(member)) and roster.counted_to < end:
                if roster.counted_to > read_to:
                    read_to, moved_at = roster.counted_to, time.monotonic()
                elif time.monotonic() - moved_at > _STALLED_SECONDS:
                    return say(f"The monitor is {end - read_to:,} messages behind.")
                await asyncio.sleep(0.1)
    except FolkmootError as error:
        if error.code != Code.UNREACHABLE:
            raise


def _tell(alert: Alert, *, json: bool) -> None:
    if json:
        show_json(alert.model_dump())
        return
    who = f"{alert.agent}.{alert.skill}" if alert.skill else alert.agent
    state = " ".join([alert.state, *(f"+{action}" for action in alert.actions)])
    show(f"{alert.kind}  {who}  {alert.id}  {moment(alert.at)}  {state}")
    for line in filter(None, (alert.reason, alert.note, alert.series and plot(alert.series))):
        show(f"    {line}")


def _evidence(alert: Alert) -> list[str]:
    named = {
        "with": alert.others,
        "tasks": alert.tasks or (alert.task,),
        "messages": alert.messages,
    }
    quoted = alert.quotes.items()
    return [
        *(f"{name}: {figure:.4g}" for name, figure in alert.figures.items()),
        *(f"{label}: {' '.join(names)}" for label, names in named.items() if any(names)),
        *(f"{task}: {'erased' if said is None else compact(said, 200)}" for task, said in quoted),
    ]


def plot(series: Series) -> str:
    """One line of bars, each the mean of a few values, with a rule where the trouble begins."""
    values = series.values
    if not values:
        return ""
    low, high, each = min(values), max(values), -(-len(values) // _PLOT_WIDTH)
    # Halved, as the difference of two finite numbers need not be finite.
    heights = [(value / 2 - low / 2) / (high / 2 - low / 2 or 1) for value in values]
    parts = (heights[n : n + each] for n in range(0, len(values), each))
    bars = [_BARS[round((len(_BARS) - 1) * sum(part) / len(part))] for part in parts]
    if series.change is not None:
        bars.insert(series.change // each, "|")
    usual = "" if series.usual is None else f", usually {series.usual:.3g}"
    return f"{''.join(bars)}  {series.label}, {low:.3g} to {high:.3g}{usual}"
