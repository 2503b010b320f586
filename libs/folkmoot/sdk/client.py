"""Running tasks from Python."""

import contextlib
import os
from collections.abc import AsyncIterator

from pydantic import BaseModel

from folkmoot.host.caller import Caller, Origin
from folkmoot.host.member import join
from folkmoot.host.task import Task
from folkmoot.project.folder import Project
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import OPERATOR

PATIENCE_SECONDS = 30
"""How long a connected client rides out a restart of NATS."""


class Moot:
    """A connection to a project's running stack. `connect()` makes one."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def run(self, name: str, input: Json = None, *, id: str | None = None) -> Task:
        """Run a flow, a `skill` or an `agent.skill`, and return the task once it has ended.

        The same id with the same input is the same task. With other input it raises a conflict.
        """
        return await self._caller.run(name, _plain(input), id, Origin())

    async def submit(self, name: str, input: Json = None, *, id: str | None = None) -> Task:
        """Like `run`, but return as soon as the task is safely stored."""
        return await self._caller.submit(name, _plain(input), id, Origin())

    async def get(self, id: str) -> Task:
        """A task as it stands."""
        return await self._caller.state_of(await self._caller.opening(id))

    async def wait(self, id: str, *, timeout: float | None = None) -> Task:
        """A task once it has ended, or as it stands after `timeout` seconds."""
        return await self._caller.wait(await self._caller.opening(id), timeout)


@contextlib.asynccontextmanager
async def connect(project: str | os.PathLike[str] | None = None) -> AsyncIterator[Moot]:
    """Connect to the stack of the project in the current folder, or of the one named."""
    async with operator(Project(project)) as caller:
        yield Moot(caller)


@contextlib.asynccontextmanager
async def operator(project: Project) -> AsyncIterator[Caller]:
    async with join(project, OPERATOR, patience=PATIENCE_SECONDS) as me, Caller.open(me) as caller:
        yield caller


def _plain(input: Json) -> Json:
    return input.model_dump(mode="json", by_alias=True) if isinstance(input, BaseModel) else input
