"""The monitor keeps the roster, watches for agents that go wrong, and acts by the policies."""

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

from .loading import load_detectors
from .presence import Presence
from .reading import read
from .standing import Standings, seal_standings
from .watch import Watch

log = logging.getLogger("folkmoot.monitor")


async def serve(process: Process) -> None:
    config = process.project.config
    enrolled = [subjects.COORDINATOR, *config.agents]
    detectors = load_detectors(process.project)
    async with process.join() as member, asyncio.TaskGroup() as tasks:
        roster = await fetch_roster(member) or Roster()
        register = await fetch_register(member)
        presence = Presence(roster, enrolled, register, config.team_flows)
        watch = await Watch.resume(member, config, roster, detectors)
        standings = Standings(roster)
        stirred = asyncio.Event()

        async def on_heartbeat(beat: Msg) -> None:
            with contextlib.suppress(FolkmootError, ValidationError):
                if presence.hear(await member.message(parse(Signed, beat.data))):
                    stirred.set()

        await member.bus.subscribe(subjects.heartbeat("*"), on_heartbeat)
        tasks.create_task(_follow_register(member, presence, stirred))
        tasks.create_task(heartbeat(member, Card(since=member.now(), skills={})))
        published = await _publish(member, roster)
        tasks.create_task(_publish_changes(member, roster, published, stirred))
        tasks.create_task(_keep_time(member, watch, roster, stirred))
        process.ready()
        after = min(roster.open_from, watch.position)
        async for batch in follow(member.bus, subjects.MESSAGES, after):
            heard, up_to = await read(member, batch), batch[-1].position
            await watch.hear(heard, up_to)  # First, so alerts are out before the roster moves on.
            standings.hear(heard, up_to)
            stirred.set()


async def _keep_time(member: Member, watch: Watch, roster: Roster, stirred: asyncio.Event) -> None:
    """While messages come, they tell the time."""
    while True:
        before, restraints = watch.position, roster.restraints
        await member.bus.pause(HEARTBEAT_SECONDS)
        if watch.position == before:
            await watch.rest()
        if roster.restraints != restraints:
            stirred.set()


async def _follow_register(member: Member, presence: Presence, stirred: asyncio.Event) -> None:
    """At once when it changes, and now and then in case that was missed."""
    changed = asyncio.Event()

    async def on_change(_: Msg) -> None:
        changed.set()

    await member.bus.subscribe(subjects.REGISTER_SUBJECT, on_change)
    while True:
        changed.clear()
        presence.follow(await fetch_register(member))
        stirred.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(changed.wait(), 5 * HEARTBEAT_SECONDS)


async def _publish_changes(
    member: Member, roster: Roster, published: Json, stirred: asyncio.Event
) -> None:
    while True:
        await stirred.wait()
        await asyncio.sleep(member.pace.roster_seconds)
        stirred.clear()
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
