"""Deadlines are signed by one clock and judged by another, so all of them must agree."""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping, Sequence

from nats.aio.msg import Msg

from folkmoot.cli.terminal import counted
from folkmoot.host.directory import HEARTBEAT_SECONDS
from folkmoot.host.member import join, now
from folkmoot.identity.trust import parse
from folkmoot.project.folder import Project
from folkmoot.v1.envelope_pb2 import Signed
from folkmoot.wire import subjects
from folkmoot.wire.content import encode
from folkmoot.wire.errors import FolkmootError

from .finding import Check, Finding
from .server import Server

CLOCKS = Check("clocks")

_MOST_MS = 2000
_AMONG_SERVERS_MS = 10
"""A backup's instant is judged by each stream's leader."""
_REMEDY = "Run NTP on every machine."


async def check(project: Project, servers: Sequence[Server]) -> list[Finding]:
    agents = await _heartbeats(project)
    heard = f"this machine, {counted(len(servers), 'server')} and {counted(len(agents), 'agent')}"
    return CLOCKS.unless(skews(servers, agents), f"{heard} agree within {_MOST_MS // 1000} s")


def skews(servers: Sequence[Server], agents: Mapping[str, int]) -> Iterator[Finding]:
    """`agents` are so many milliseconds ahead of this machine. All are held to the server."""
    true = servers[0].ahead if servers else 0
    for name, ahead in {"this machine": 0, **agents}.items():
        if abs(off := ahead - true) > _MOST_MS:
            how = f"{abs(off) / 1000:.1f} s {'ahead of' if off > 0 else 'behind'}"
            yield CLOCKS.failure(f"the clock of {name} is {how} the server's", _REMEDY)
    for each in servers[1:]:
        if (off := abs(each.ahead - true)) > _AMONG_SERVERS_MS:
            message = f"the clocks of {each.name} and {servers[0].name} differ by {off:,} ms"
            yield CLOCKS.warning(message, _REMEDY)


async def _heartbeats(project: Project) -> dict[str, int]:
    """Only the monitor's login may listen."""
    beats: list[tuple[int, bytes]] = []
    replicas: dict[tuple[str, bytes], list[int]] = {}

    async def hear(beat: Msg) -> None:
        beats.append((now(), beat.data))

    async with join(project, subjects.MONITOR, patience=10) as member:
        subscription = await member.bus.subscribe(subjects.heartbeat("*"), hear)
        await asyncio.sleep(2 * HEARTBEAT_SECONDS)
        await subscription.unsubscribe()
        for heard_at, data in beats:
            with contextlib.suppress(FolkmootError):
                message = await member.message(parse(Signed, data))
                said, card = message.envelope, encode(message.value)  # Each has its own start.
                replicas.setdefault((said.sender, card), []).append(said.sent_at - heard_at)
    return furthest_out(replicas)


def furthest_out(replicas: Mapping[tuple[str, bytes], Sequence[int]]) -> dict[str, int]:
    """Each agent's worst replica, by its quickest beat: a delay looks like a slow clock."""
    ahead: dict[str, int] = {}
    for (agent, _), beats in replicas.items():
        ahead[agent] = max(ahead.get(agent, 0), max(beats), key=abs)
    return ahead
