"""What a service's entry point is handed."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from folkmoot.flow.fields import suggest
from folkmoot.host.member import Member, join
from folkmoot.project import files
from folkmoot.project.folder import Project
from folkmoot.project.keys import identity_file, load_keys
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR, PLATFORM

log = logging.getLogger("folkmoot")

_KEYS_SECONDS = 0.5
_WAIT_FOR_NATS_SECONDS = 30
_WORKER = "worker"


@dataclass(frozen=True, slots=True)
class Process:
    project: Project
    name: str
    """Of the service, or of the agent that a worker runs."""
    ready: Callable[[], None]
    """To call once the process takes work."""
    alone: bool = True
    """It has an operating-system process to itself."""

    @contextlib.asynccontextmanager
    async def join(self) -> AsyncIterator[Member]:
        async with (
            join(self.project, self.name, wait=_WAIT_FOR_NATS_SECONDS) as member,
            asyncio.TaskGroup() as tasks,
        ):
            following = tasks.create_task(self._follow_keys(member))
            yield member
            following.cancel()

    async def _follow_keys(self, member: Member) -> None:
        """Change over to a key that has been rotated in, and stop if ours has been revoked."""
        file, signer = identity_file(self.project, self.name), member.signer
        read: object = {}
        while self.name not in PLATFORM:
            await asyncio.sleep(_KEYS_SECONDS)
            if (saved := files.load(file)) != read:
                signer, read = load_keys(self.project, self.name).signer, saved
            if signer.key != member.signer.key:
                member.signer.rotate(to=signer)
                await member.bus.log_in_again()
                log.info("%s now signs with the key %s", self.name, signer.certificate.hex())
            elif member.bus.turned_away:
                remedy = "A new key comes from `folkmoot keys rotate`, or a team's `keys enrol`."
                raise FolkmootError(Code.FORBIDDEN, f"{self.name}'s key has been revoked", remedy)


def service_for(project: Project, name: str) -> Callable[[Process], Awaitable[None]]:
    """The entry point that runs a service, or one of the project's agents."""
    services = _services()
    if agent := project.config.agents.get(name):
        name = COORDINATOR if agent.coordinator else _WORKER
    elif name not in services.names - {_WORKER}:
        known = {*services.names, *project.config.agents} - {_WORKER}
        message = f"there is no service or agent {name!r}"
        raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, known))
    serve: Callable[[Process], Awaitable[None]] = services[name].load()
    return serve


@cache
def _services() -> EntryPoints:
    return entry_points(group="folkmoot.services")
