"""What a service's entry point is handed."""

import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from folkmoot.flow.fields import suggest
from folkmoot.host.member import Member, join
from folkmoot.project.folder import Project
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import COORDINATOR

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

    def join(self) -> contextlib.AbstractAsyncContextManager[Member]:
        return join(self.project, self.name, wait=_WAIT_FOR_NATS_SECONDS)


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
