"""Readies a running NATS for a project."""

import asyncio
import contextlib
import os
import time
from functools import partial
from pathlib import Path

from folkmoot.bus.access import MAX_PAYLOAD
from folkmoot.bus.accounts import SYSTEM, UPDATE_ACCOUNT, Accounts
from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.bus.servers import TurnedAway
from folkmoot.bus.streams import (
    provision,
    provision_intake,
    provision_memory,
    provision_outbox,
    replicas_in_use,
)
from folkmoot.identity.trust import parse
from folkmoot.project import files
from folkmoot.project.authority import charter_file, system_login_file
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, login_file
from folkmoot.project.outsiders import envoy_file, outsiders
from folkmoot.project.registry import Push, Registry
from folkmoot.project.tenancy import Tenancy, tenancy_of
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_SYSTEM_SECONDS = 120
_TENANT_SECONDS = 10


async def provision_bus(project: Project, wait: float) -> None:
    """Furnish the bus as its administrator."""
    replicas = _replicas()
    async with open_system(project, wait) as system:
        if system.clustered:  # A node takes no replica until the leader has had its report.
            await system.publish("$SYS.REQ.SERVER.PING", b"")
        if tenancy := tenancy_of(project):
            await _move_in(project, system, tenancy)
        async with _open(project, login_file(project, ADMIN), wait) as bus:
            await furnish(bus, project, partial(_push, system), replicas)
            await provision_outbox(bus, project.config.destinations)
    await provision_outsiders(project, wait)


async def provision_outsiders(project: Project, wait: float) -> None:
    """Each one's account, and its buffer."""
    for each in outsiders(project).values():
        async with open_system(project, wait) as system:
            await _push(
                system, _accounts(project).outside_account(each.name, each.account, each.revoked)
            )
        async with _open(project, login_file(project, ADMIN), wait) as bus:
            await provision_buffer(project, each.name, wait, await replicas_in_use(bus))


async def provision_buffer(project: Project, caller: str, wait: float, replicas: int = 1) -> None:
    async with _open(project, envoy_file(project, caller), wait) as bus:
        await provision_intake(bus, caller, replicas)


async def furnish(bus: Bus, project: Project, push: Push, replicas: int = 1) -> None:
    """Make the streams, publish each certificate once, and enrol the project's agents."""
    charter = _charter(project)
    await provision(bus, [subjects.COORDINATOR, subjects.NEGOTIATOR, *charter["agents"]], replicas)
    if project.config.memory:
        await provision_memory(bus)
    chains = [parse(Chain, bytes.fromhex(chain)) for chain in charter["chains"]]
    await _registry(project, bus, push).furnish(chains, charter["agents"])


def registry_on(project: Project, bus: Bus, system: Bus) -> Registry:
    return _registry(project, bus, partial(_push, system))


def open_system(project: Project, wait: float) -> contextlib.AbstractAsyncContextManager[Bus]:
    login = str(system_login_file(project))
    return Bus.open(project.nats, SYSTEM, login, patience=wait, wait=min(wait, _SYSTEM_SECONDS))


def _open(
    project: Project, login: Path, wait: float
) -> contextlib.AbstractAsyncContextManager[Bus]:
    return Bus.open(project.nats, ADMIN, str(login), patience=wait, wait=wait)


def _replicas() -> int:
    given = os.environ.get("FOLKMOOT_NATS_REPLICAS", "").strip() or "1"
    if given not in ("1", "2", "3", "4", "5"):
        message = f"FOLKMOOT_NATS_REPLICAS is {given[:20]!r}"
        raise FolkmootError(Code.BAD_CONFIG, message, "Give 1 to 5; three nodes take 3.")
    return int(given)


async def _move_in(project: Project, system: Bus, tenancy: Tenancy) -> None:
    """Give another's servers the platform's account, and see that they can serve it."""

    def unfit(reason: str, wanted: str) -> FolkmootError:
        message = f"NATS at {project.nats} cannot be joined: {reason}"
        return FolkmootError(Code.BAD_CONFIG, message, f"Ask its administrator for {wanted}.")

    try:
        async with asyncio.timeout(_TENANT_SECONDS):
            server = (await system.ask("$SYS.REQ.SERVER.PING.VARZ", b""))["data"]
            if (most := server["max_payload"]) < MAX_PAYLOAD:
                raise unfit(f"it takes {most:,} bytes a message", "`max_payload: 8MB`")
            account = _accounts(project).platform_account(tenancy.storage, int(time.time()))
            await _push(system, account)
    except TimeoutError:
        raise unfit("it takes no accounts", "a full resolver and a system login") from None
    try:
        async with _open(project, login_file(project, ADMIN), wait=1):
            pass
    except TurnedAway:
        wanted = "a signing key of its operator, without strict signing key usage"
        raise unfit("it does not trust the account", wanted) from None


def _registry(project: Project, bus: Bus, push: Push) -> Registry:
    return Registry(bus, load_keys(project, subjects.REGISTRAR), _accounts(project), push)


async def _push(system: Bus, account: str) -> None:
    if error := (await system.ask(UPDATE_ACCOUNT, account.encode())).get("error"):
        raise FolkmootError(Code.BAD_CONFIG, f"NATS refused an account: {error['description']}")


def _accounts(project: Project) -> Accounts:
    tenancy = tenancy_of(project)
    return Accounts(bytes.fromhex(_charter(project)["bus"]), tenancy.signing_key if tenancy else "")


def _charter(project: Project) -> dict[str, Json]:
    if (saved := files.load(charter_file(project))) is None:
        raise project.never_started()
    return saved
