"""Reaching a project's NATS as its administrator, whether or not the stack is up."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from folkmoot.bus.connection import ADMIN, Bus
from folkmoot.cli.operating.lineup import Lineup
from folkmoot.cli.operating.nats_binary import find_nats_server
from folkmoot.cli.operating.ports import choose_ports
from folkmoot.cli.terminal import say
from folkmoot.project.folder import Project
from folkmoot.project.keys import login_file
from folkmoot.project.outsiders import envoy_file
from folkmoot.wire.errors import Code, FolkmootError

_PATIENCE_SECONDS = 30


def as_admin(
    project: Project, caller: str | None = None, *, wait: float = 0
) -> contextlib.AbstractAsyncContextManager[Bus]:
    """In the platform's account, or in an outside caller's."""
    login = envoy_file(project, caller) if caller else login_file(project, ADMIN)
    if not login.exists():
        remedy = "Run this where the keys were made, or start with `folkmoot up`."
        raise FolkmootError(Code.UNREACHABLE, f"there is no {login}", remedy)
    return Bus.open(project.nats, ADMIN, str(login), patience=_PATIENCE_SECONDS, wait=wait)


@contextlib.asynccontextmanager
async def nats_alone(project: Project, lock_fd: int) -> AsyncIterator[None]:
    """A local stack's server, with no service."""
    program = find_nats_server(say)
    choose_ports(project)
    project.logs.mkdir(mode=0o700, exist_ok=True)
    server = Lineup(project).nats(program, lock_fd)
    async with asyncio.TaskGroup() as tasks:
        server.start(tasks, lambda: None)
        tasks.create_task(server.started())
        try:
            async with as_admin(project, wait=120):
                server.ready.set()
            yield
        finally:
            await server.stop()
