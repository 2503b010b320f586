"""The monitor keeps the roster: who is alive, what each offers, and how each has done."""

import asyncio
import contextlib
import logging

from nats.aio.msg import Msg
from pydantic import ValidationError

from folkmoot.bus.pull import follow
from folkmoot.host.directory import HEARTBEAT_SECONDS, fetch_register, fetch_roster, heartbeat
from folkmoot.host.member import Member
from folkmoot.host.process import Process
from folkmoot.identity.trust import parse
from folkmoot.protocols.roster import ROSTER, Card, Roster
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.envelope import notice
from folkmoot.wire.errors import FolkmootError

from .presence import Presence
from .standing import Standings, seal_standings

log = logging.getLogger("folkmoot.monitor")


async def serve(process: Process) -> None:
    enrolled = [subjects.COORDINATOR, *process.project.config.agents]
    async with process.join() as member, asyncio.TaskGroup() as tasks:
        roster = await fetch_roster(member) or Roster()
        register = await fetch_register(member)
        presence = Presence(roster, enrolled, register, process.project.config.team_flows)
        standings = Standings(roster)

        async def on_heartbeat(beat: Msg) -> None:
            with contextlib.suppress(FolkmootError, ValidationError):
                presence.hear(await member.message(parse(Signed, beat.data)))

        await member.bus.subscribe(subjects.heartbeat("*"), on_heartbeat)
        tasks.create_task(_follow_register(member, presence))
        tasks.create_task(heartbeat(member, Card(since=member.now(), skills={})))
        tasks.create_task(_publish_changes(member, roster, await _publish(member, roster)))
        process.ready()
        async for batch in follow(member.bus, subjects.MESSAGES, after=roster.open_from):
            await standings.read(batch, member)


async def _follow_register(member: Member, presence: Presence) -> None:
    """At once when it changes, and now and then in case that was missed."""
    changed = asyncio.Event()

    async def on_change(_: Msg) -> None:
        changed.set()

    await member.bus.subscribe(subjects.REGISTER_SUBJECT, on_change)
    while True:
        changed.clear()
        presence.follow(await fetch_register(member))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), 5 * HEARTBEAT_SECONDS)


async def _publish_changes(member: Member, roster: Roster, published: Json) -> None:
    while True:
        await asyncio.sleep(member.pace.batch_seconds)
        if roster.model_dump() != published:
            published = await _publish(member, roster)


async def _publish(member: Member, roster: Roster) -> Json:
    seal_standings(roster, member.signer)
    current = roster.model_dump()
    try:
        signed = member.sign(notice("*", ROSTER, current, member.now()))
        await member.bus.store(subjects.ROSTER_SUBJECT, signed.SerializeToString())
    except FolkmootError as error:
        log.error("work goes on by the last roster, as this one cannot be sent: %s", error)
    return current
