"""What a service's entry point is handed."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from folkmoot.host.member import Member, join
from folkmoot.project.folder import Project

_WAIT_FOR_NATS_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Process:
    project: Project
    name: str
    """Of the service, or of the agent that a worker runs."""
    ready: Callable[[], None]
    """To call once the process takes work."""

    def join(self) -> contextlib.AbstractAsyncContextManager[Member]:
        return join(self.project, self.name, wait=_WAIT_FOR_NATS_SECONDS)
