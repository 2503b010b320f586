"""Readies a running NATS for a project."""

from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.bus.streams import provision, provision_intake, provision_outbox
from folkmoot.project.authority import members
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys, login_file
from folkmoot.project.outsiders import envoy_file, outsiders
from folkmoot.wire import subjects


async def provision_bus(project: Project, wait: float) -> tuple[int, int, int]:
    """Furnish the bus as its administrator. Return the server's version."""
    login = str(login_file(project, ADMIN))
    async with Bus.open(project.nats_url, ADMIN, login, patience=wait, wait=wait) as bus:
        await furnish(bus, project)
        await provision_outbox(bus, project.config.destinations)
        for caller in outsiders(project):
            await provision_buffer(project, caller, wait)
        return bus.server_version


async def provision_buffer(project: Project, caller: str, wait: float) -> None:
    login = str(envoy_file(project, caller))
    async with Bus.open(project.nats_url, ADMIN, login, patience=wait, wait=wait) as bus:
        await provision_intake(bus, caller)


async def furnish(bus: Bus, project: Project) -> None:
    """Make the streams, and publish each certificate once."""
    await provision(bus, [subjects.COORDINATOR, subjects.NEGOTIATOR, *project.config.agents])
    for name in members(project):
        keys = load_keys(project, name)
        subject = subjects.certificate(keys.signer.certificate.hex())
        if await bus.last(subjects.MESSAGES, subject) is None:
            await bus.store(subject, keys.chain.SerializeToString())
