"""A service that lives in this event loop, and can be killed as if it were a process."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from folkmoot.host.member import Member
from folkmoot.host.process import Process, service_for
from folkmoot.project.folder import Project
from folkmoot.testing.link import Link

_CLEAN_UP_SECONDS = 5

_owner: ContextVar["Resident | None"] = ContextVar("resident", default=None)


@dataclass(frozen=True, slots=True)
class Guest(Process):
    member: Member = field(kw_only=True)

    @contextlib.asynccontextmanager
    async def join(self) -> AsyncIterator[Member]:
        yield self.member


class Resident:
    """One life of a service. It owns every task that its code starts, shielded or not."""

    def __init__(self, project: Project, member: Member, link: Link) -> None:
        self.link = link
        self.ready = False
        self.killed = False
        self.tasks: set[asyncio.Task[Any]] = set()
        process = Guest(project, member.name, self._on_ready, alone=False, member=member)
        owned = _owner.set(self)
        self.main = asyncio.ensure_future(_serve(process))
        _owner.reset(owned)

    def kill(self) -> None:
        self.killed, self.ready = True, False
        self.link.cut()
        for task in self.tasks:
            task.cancel()

    async def stop(self) -> None:
        """Let it clean up, and return once none of its tasks is left."""
        self.link.cut()
        if not self.killed:
            self.main.cancel()
        await asyncio.wait([self.main], timeout=_CLEAN_UP_SECONDS)
        while self.tasks:
            self.kill()
            await asyncio.wait(self.tasks, timeout=0.1)

    def _on_ready(self) -> None:
        self.ready = True


def running_resident() -> Resident | None:
    return _owner.get()


@contextlib.contextmanager
def tracking_tasks() -> Iterator[None]:
    """Give each new task of this loop to the resident whose code starts it."""
    loop = asyncio.get_running_loop()
    previous = loop.get_task_factory()

    def make(loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any) -> Any:
        task: Any
        if previous:
            task = previous(loop, coroutine, **options)
        else:
            task = asyncio.Task(coroutine, loop=loop, **options)
        if resident := _owner.get():
            resident.tasks.add(task)
            task.add_done_callback(resident.tasks.discard)
        return task

    loop.set_task_factory(make)
    try:
        yield
    finally:
        loop.set_task_factory(previous)


async def _serve(process: Process) -> None:
    await service_for(process.project, process.name)(process)
