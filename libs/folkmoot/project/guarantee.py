"""What the servers in use promise of a message that they have acknowledged."""

import asyncio
import contextlib

from nats.aio.msg import Msg

from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.bus.streams import replicas_in_use
from folkmoot.project.folder import Project
from folkmoot.project.keys import login_file
from folkmoot.project.provision import open_system
from folkmoot.wire.content import Json, decode

_WAIT_SECONDS = 30
_FIRST_SECONDS, _REST_SECONDS = 10, 1


async def guarantee(project: Project) -> str:
    """As the servers tell it themselves."""
    login = str(login_file(project, ADMIN))
    async with (
        Bus.open(project.nats, ADMIN, login, patience=_WAIT_SECONDS, wait=_WAIT_SECONDS) as bus,
        open_system(project, _WAIT_SECONDS) as system,
    ):
        replicas = await replicas_in_use(bus)
        stores = await _stores(system, just_one=not bus.clustered)
        sync = bool(stores) and all(each.get("sync_always") for each in stores)
        survives = "a crash or a power cut" if sync else "any process's crash, but not a power cut"
        version = ".".join(map(str, bus.server_version))
        said = [f"nats-server {version}: what is stored survives {survives}"]
        if replicas > 1:
            spare = (replicas - 1) // 2
            said.append(f"It has {replicas} copies, and work goes on with {spare} of them lost")
        elif bus.clustered:
            said.append(
                "It has one copy, which is lost with its server; see FOLKMOOT_NATS_REPLICAS"
            )
        if replicas > 1 and bus.server_version < (2, 11):
            said.append("Deploy 2.11 or later, whose compare-and-swap is safer in a cluster")
        return ". ".join(said)


async def _stores(system: Bus, *, just_one: bool) -> list[Json]:
    """JetStream's settings on each server that answers in time."""
    stores: list[Json] = []
    heard = asyncio.Event()

    async def hear(answer: Msg) -> None:
        if answer.data and not (told := decode(answer.data).get("data", {})).get("disabled"):
            stores.append(told.get("config", {}))
        heard.set()

    await system.subscribe(inbox := system.new_inbox(), hear)
    await system.publish("$SYS.REQ.SERVER.PING.JSZ", b"", inbox)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(heard.wait(), _FIRST_SECONDS)
        await asyncio.sleep(0 if just_one else _REST_SECONDS)
    return stores
