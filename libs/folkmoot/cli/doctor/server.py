"""Each NATS server's version, and whether it syncs its writes."""

import asyncio
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from nats.aio.msg import Msg

from folkmoot.bus.connection import Bus
from folkmoot.host.member import now
from folkmoot.project.folder import Project
from folkmoot.project.provision import open_system
from folkmoot.wire.content import Json, decode

from .finding import Check, Finding

SERVER = Check("server")

_OLDEST, _ADVISED = (2, 9), (2, 11)
_FIRST_SECONDS, _REST_SECONDS = 3, 0.3


@dataclass(frozen=True, slots=True)
class Server:
    name: str
    version: str
    ahead: int
    """Of this machine's clock, in milliseconds, beyond what the round trip can explain."""
    said: Json


async def survey(bus: Bus, topic: str = "CONNZ") -> list[Server]:
    """Ask every server of the cluster. Any account may ask for its own connections."""
    inbox, asked, heard = bus.new_inbox(), now(), asyncio.Event()
    servers = []

    async def hear(answer: Msg) -> None:
        if answer.data and (about := (said := decode(answer.data)).get("server")):
            time = round(datetime.fromisoformat(about["time"]).timestamp() * 1000)
            ahead = time - min(max(time, asked), now())
            name = about["host"] if about["name"] == about["id"] else about["name"]
            servers.append(Server(name, about["ver"], ahead, said.get("data")))
        heard.set()

    subscription = await bus.subscribe(inbox, hear)
    await bus.publish(f"$SYS.REQ.SERVER.PING.{topic}", b'{"limit": 1}', inbox)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(heard.wait(), _FIRST_SECONDS)
        await asyncio.sleep(_REST_SECONDS)
    await subscription.unsubscribe()
    return sorted(servers, key=lambda server: server.name)


async def check(project: Project, servers: Sequence[Server]) -> list[Finding]:
    async with open_system(project, wait=_FIRST_SECONDS) as system:
        return [*versions(servers), *syncing(await survey(system, "VARZ"), local=project.runs_nats)]


def versions(servers: Sequence[Server]) -> Iterator[Finding]:
    if not servers:
        yield SERVER.warning("no server tells its version or time", "Give NATS a system account.")
    for each in servers:
        version = tuple(map(int, re.findall(r"\d+", each.version)[:2]))
        runs = f"{each.name} runs nats-server {each.version}"
        if version < _OLDEST:
            yield SERVER.failure(
                f"{runs}, which ignores settings that matter", "Use 2.11 or later."
            )
        elif version < _ADVISED:
            yield SERVER.warning(f"{runs}, which is for development", "Deploy 2.11 or later.")
        else:
            yield SERVER.ok(runs)


def syncing(servers: Sequence[Server], *, local: bool) -> Iterator[Finding]:
    """`servers` have answered for their settings, which only the system account may ask for."""
    remedy = "Set services.nats.sync to true, and restart."
    if not local:
        remedy = "Set `sync_interval: always` under `jetstream` in the server's configuration."
    if not servers:
        yield SERVER.warning("no server tells whether it syncs every write", remedy)
    for each in servers:
        if not (config := each.said.get("jetstream", {}).get("config")):
            continue
        if config.get("sync_always"):
            yield SERVER.ok(f"{each.name} syncs every write")
        else:
            yield SERVER.warning(f"a power cut can lose what {each.name} has accepted", remedy)
