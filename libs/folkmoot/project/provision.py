"""Readies a running NATS for a project."""

import contextlib
from functools import partial

from folkmoot.bus.accounts import SYSTEM, UPDATE_ACCOUNT, Accounts
from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.bus.streams import provision, provision_intake, provision_outbox
from folkmoot.identity.trust import parse
from folkmoot.project import files
from folkmoot.project.authority import charter_file, system_login_file
from folkmoot.project.folder import Project, never_started
from folkmoot.project.keys import load_keys, login_file
from folkmoot.project.outsiders import envoy_file, outsiders
from folkmoot.project.registry import Push, Registry
from folkmoot.v1.identity_pb2 import Chain
from folkmoot.wire import subjects
from folkmoot.wire.content import Json
from folkmoot.wire.errors import Code, FolkmootError

_SYSTEM_SECONDS = 30


async def provision_bus(project: Project, wait: float) -> tuple[int, int, int]:
    """Furnish the bus as its administrator. Return the server's version."""
    login = str(login_file(project, ADMIN))
    async with (
        Bus.open(project.nats_url, ADMIN, login, patience=wait, wait=wait) as bus,
        open_system(project, wait) as system,
    ):
        await furnish(bus, project, partial(_push, system))
        await provision_outbox(bus, project.config.destinations)
        await provision_outsiders(project, wait)
        return bus.server_version


async def provision_outsiders(project: Project, wait: float) -> None:
    """Each one's account, and its buffer."""
    for each in outsiders(project).values():
        async with open_system(project, wait) as system:
            await _push(
                system, _accounts(project).outside_account(each.name, each.account, each.revoked)
            )
        await provision_buffer(project, each.name, wait)


async def provision_buffer(project: Project, caller: str, wait: float) -> None:
    login = str(envoy_file(project, caller))
    async with Bus.open(project.nats_url, ADMIN, login, patience=wait, wait=wait) as bus:
        await provision_intake(bus, caller)


async def furnish(bus: Bus, project: Project, push: Push) -> None:
    """Make the streams, publish each certificate once, and enrol the project's agents."""
    charter = _charter(project)
    await provision(bus, [subjects.COORDINATOR, subjects.NEGOTIATOR, *charter["agents"]])
    chains = [parse(Chain, bytes.fromhex(chain)) for chain in charter["chains"]]
    await _registry(project, bus, push).furnish(chains, charter["agents"])


def registry_on(project: Project, bus: Bus, system: Bus) -> Registry:
    return _registry(project, bus, partial(_push, system))


def open_system(project: Project, wait: float) -> contextlib.AbstractAsyncContextManager[Bus]:
    login = str(system_login_file(project))
    return Bus.open(project.nats_url, SYSTEM, login, patience=wait, wait=min(wait, _SYSTEM_SECONDS))


def _registry(project: Project, bus: Bus, push: Push) -> Registry:
    return Registry(bus, load_keys(project, subjects.REGISTRAR), _accounts(project), push)


async def _push(system: Bus, account: str) -> None:
    if error := (await system.ask(UPDATE_ACCOUNT, account.encode())).get("error"):
        raise FolkmootError(Code.BAD_CONFIG, f"NATS refused an account: {error['description']}")


def _accounts(project: Project) -> Accounts:
    return Accounts(bytes.fromhex(_charter(project)["bus"]))


def _charter(project: Project) -> dict[str, Json]:
    if (saved := files.load(charter_file(project))) is None:
        raise never_started()
    return saved
