"""`erase` and `holds`. They give the auditor its orders, so ending one midway stops nothing."""

import asyncio
import contextlib
import shlex
import time
from dataclasses import asdict
from pathlib import Path

from folkmoot.bus.streams import stream_names
from folkmoot.cli.auditing.record import caught_up
from folkmoot.cli.erasure.receipts import as_receipt, label_of
from folkmoot.cli.remembering.memory import LOOKS
from folkmoot.cli.terminal import FAILED, compact, counted, moment, say, show, show_json, show_table
from folkmoot.flow.fields import suggest
from folkmoot.host.caller import Caller
from folkmoot.host.docket import ERASED, HELD, WAITING, Docket, Hold, Report
from folkmoot.project.folder import Project
from folkmoot.sdk.client import Moot, operator
from folkmoot.wire.envelope import Message
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import FACTS

_MAX_NAME = 100
_SETTLING_SECONDS = 4
"""A task that has just ended takes a moment to come to rest."""
_SLOW_SECONDS = 20
_TASKS_SHOWN = 20


async def erase(
    project: Project, person: str, output: Path | None, *, force: bool, json: bool
) -> int:
    subject = label_of(project, person)
    if output and (output.is_dir() or not output.parent.is_dir()):
        raise FolkmootError(Code.INVALID_INPUT, f"no receipt can be written to {output}")
    async with operator(project) as caller:
        docket = Docket(caller.member)
        await docket.order(subject, force=force)
        try:
            async with caught_up(project):  # It notices an auditor that is down.
                pass
        except FolkmootError as error:
            remedy = f"{error.remedy} The order stands, and is carried out when the auditor runs."
            raise FolkmootError(error.code, error.message, remedy) from None
        said = await _outcome(project, caller, docket, subject, force=force)
        report = Report.of(said)
        remembers = FACTS in await stream_names(caller.member.bus)
        if report.state != HELD and remembers:
            await docket.order(looks := label_of(project, LOOKS), force=False)
            await _outcome(project, caller, docket, looks, force=False)
        receipt = await as_receipt(caller.member, said) if report.state == ERASED else None
    if output and receipt:
        output.write_text(compact(receipt) + "\n")
    if json:
        facts = {
            key: value for key, value in asdict(report).items() if key not in ("order", "until")
        }
        show_json({**facts, "receipt": receipt})
    else:
        _tell(report, person)
    if remembers and receipt and report.tasks:
        say("A task with another subject, or none, keeps what it had recalled of their facts.")
    return 0 if receipt else FAILED


async def _outcome(
    project: Project, caller: Caller, docket: Docket, subject: str, *, force: bool
) -> Message:
    """The receipt, a refusal, or a report of tasks that will not end soon."""
    heard, heard_at, told = None, time.monotonic(), False
    cancelled: set[str] = set()
    while True:
        said = (await docket.refresh()).report_on(subject)
        if said != heard:
            heard, heard_at = said, time.monotonic()
        silence = time.monotonic() - heard_at
        if said and (report := Report.of(said)):
            if report.state != WAITING or (silence > _SETTLING_SECONDS and not force):
                return said
            # Only once, as a second cancel would cut their tidying up short.
            if force and (running := set(report.waits_for) - cancelled):
                cancelled |= running
                await asyncio.gather(*(_cancel(Moot(project, caller), task) for task in running))
        if silence > _SLOW_SECONDS and not told:
            say("the auditor is still at it, and goes on if you stop this command")
            told = True
        await caller.member.bus.pause(0.05)


async def _cancel(moot: Moot, task: str) -> None:
    with contextlib.suppress(FolkmootError):  # It has ended.
        await moot.cancel(task)


def _tell(report: Report, person: str) -> None:
    done = f"erased {counted(report.tasks - report.unfinished, 'task')}"
    done += f" and {counted(report.events, 'event')}"
    if report.state == HELD:
        show(f"refused: {person} is under a legal hold: {', '.join(report.holds)}")
        release = f"folkmoot holds release {shlex.quote(report.holds[0])}"
        say(f"Once it is lifted, run `{release}`, and erase again.")
    elif report.state == WAITING:
        show(f"{done}, and waiting for {counted(report.unfinished, 'task')} to finish:")
        for task in report.waits_for[:_TASKS_SHOWN]:
            show(f"  {task}")
        say("Each is erased when it has. Erase again for the receipt, or add --force to end them.")
    elif report.tasks or report.events:
        show(done)
    else:
        show(f"nothing is labelled as being about {person}")


async def place_hold(project: Project, name: str, person: str, *, json: bool) -> None:
    if not (0 < len(name) <= _MAX_NAME and name.isprintable() and name == name.strip()):
        raise FolkmootError(
            Code.INVALID_INPUT,
            f"a hold's name is 1 to {_MAX_NAME} printable characters, with no space around them",
        )
    subject = label_of(project, person)
    async with operator(project) as caller:
        docket = Docket(caller.member)
        await docket.hold(name, subject)
    _show([hold for hold in docket.holds(subject) if hold.name == name], "held", json=json)


async def list_holds(project: Project, person: str | None, *, json: bool) -> None:
    subject = None if person is None else label_of(project, person)
    async with operator(project) as caller:
        holds = (await Docket(caller.member).refresh()).holds(subject)
    _show(holds, "held", json=json)
    if not (holds or json):
        say("no holds")


async def release_hold(project: Project, name: str, *, json: bool) -> None:
    async with operator(project) as caller:
        docket = await Docket(caller.member).refresh()
        if not (holds := [hold for hold in docket.holds() if hold.name == name]):
            remedy = suggest(name, {hold.name for hold in docket.holds()})
            raise FolkmootError(Code.UNKNOWN_NAME, f"there is no hold {name!r}", remedy)
        await docket.release(name)
    _show(holds, "released, held", json=json)


def _show(holds: list[Hold], how: str, *, json: bool) -> None:
    if json:
        for hold in holds:
            show_json(asdict(hold))
    else:
        show_table([[h.name, h.subject, f"{how} since {moment(h.placed)}"] for h in holds])
