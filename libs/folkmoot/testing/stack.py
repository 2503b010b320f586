"""A project's services in this event loop: keeps them running, and knows when they are at rest."""

import asyncio
import contextlib
import contextvars
import math
import time
from collections.abc import AsyncIterator, Mapping

from folkmoot.bus.connection import ADMIN
from folkmoot.flow.fields import suggest
from folkmoot.host.member import Member, Pace
from folkmoot.identity.trust import Trust
from folkmoot.models import Client
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.project.provision import furnish
from folkmoot.sdk.models import client_factory
from folkmoot.testing.broker import Broker
from folkmoot.testing.clock import Clock
from folkmoot.testing.crashes import Tripwires
from folkmoot.testing.link import Link
from folkmoot.testing.resident import Resident, tracking_tasks
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import (
    AUDITOR,
    COORDINATOR,
    GATEWAY,
    MEMORY,
    MESSAGES,
    MONITOR,
    NEGOTIATOR,
)

_TICK_SECONDS = 0.001
_CALM_TURNS = 20
"""Of the event loop. A skill that is woken takes fewer to use the bus, or to be at work again."""
_SOON_MS = 1000
_MOST_RETRIES = 50


class Stack:
    def __init__(self, project: Project, models: Mapping[str, Client]) -> None:
        self.project = project
        self.clock = Clock()
        self.tripwires = Tripwires()
        self.broker = Broker(self.clock, self.tripwires.watch)
        self.crashed: list[str] = []
        self._pace = Pace(
            self.clock.now,
            self.clock.timeout,
            linger_seconds=0,
            batch_seconds=_TICK_SECONDS,
            roster_seconds=0,
            drain_seconds=0,
        )
        self._residents: dict[str, Resident] = {}
        self._chores: list[asyncio.Task[None]] = []
        self._nudged_at = 0
        self._context = contextvars.copy_context()
        self._context.run(client_factory.set, models.__getitem__)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await furnish(Link(self.broker, ADMIN), self.project, lambda account: asyncio.sleep(0))
        with tracking_tasks():
            try:
                self._chores.append(asyncio.create_task(self._keep_time()))
                # The monitor is first, so that it hears each agent's first heartbeat.
                others = [*self.project.config.agents, COORDINATOR, NEGOTIATOR, AUDITOR, GATEWAY]
                others += [MEMORY] if self.project.config.memory else []
                for names in ([MONITOR], others):
                    for name in names:
                        self._start(name)
                        self._chores.append(asyncio.create_task(self._supervise(name)))
                    await self._all_ready()
                yield
            finally:
                for chore in self._chores:
                    chore.cancel()
                await asyncio.gather(*self._chores, return_exceptions=True)
                await asyncio.gather(*(each.stop() for each in self._residents.values()))

    def member(self, link: Link) -> Member:
        keys = load_keys(self.project, link.login)
        return Member(link.login, link, keys.signer, Trust(keys.root), self._pace)

    async def crash(self, name: str) -> None:
        if name not in self._residents:
            message = f"there is no service or agent {name!r} in this Sandbox"
            raise FolkmootError(Code.UNKNOWN_NAME, message, suggest(name, self._residents))
        await self._all_ready()
        self._residents[name].kill()
        await self._all_ready()

    async def rest(self, patience: float = math.inf) -> None:
        """Until nothing can happen without time or a person, or nothing has for `patience`."""
        moved_at = time.monotonic()
        while True:
            await self._calm()
            self._raise_failure()
            if self._nudged_at != self.broker.changes:
                self._nudged_at, moved_at = self.broker.changes, time.monotonic()
                self.broker.nudge()
            elif not self._busy() or time.monotonic() - moved_at > patience:
                return
            else:
                await asyncio.sleep(_TICK_SECONDS)

    def jump(self, limit: float = math.inf) -> bool:
        """Go to the next timer. If there is none by `limit`, go there instead, and say False."""
        dues = [each.delayed[0][0] for *_, each in self.broker.durable_consumers() if each.delayed]
        due = min(dues + self.clock.deadlines(), default=math.inf)
        if (moment := min(due, limit)) < math.inf:
            self.clock.jump_to(int(moment))
        self.broker.deliver()
        return due < math.inf and due <= limit

    def _start(self, name: str) -> None:
        link = Link(self.broker, name)
        self._residents[name] = self._context.run(Resident, self.project, self.member(link), link)

    async def _supervise(self, name: str) -> None:
        while True:
            resident = self._residents[name]
            await asyncio.wait([resident.main])
            if not resident.killed:
                return resident.main.result()
            self.crashed.append(name)
            await resident.stop()
            self._start(name)

    async def _keep_time(self) -> None:
        with self.clock.running():
            while True:
                await asyncio.sleep(0.02)
                self.broker.deliver()

    async def _all_ready(self) -> None:
        while not all(each.ready for each in self._residents.values()):
            self._raise_failure()
            await asyncio.sleep(_TICK_SECONDS)

    async def _calm(self) -> None:
        calm = 0
        while calm < _CALM_TURNS:
            stirs = self.broker.stirs
            await asyncio.sleep(0)
            calm = calm + 1 if self.broker.stirs == stirs else 0

    def _busy(self) -> bool:
        soon = self.clock.now() + _SOON_MS
        return any(not r.ready or r.link.at_work for r in self._residents.values()) or any(
            each.ready or (stream.name == MESSAGES and each.delayed and each.delayed[0][0] < soon)
            for stream, _, each in self.broker.durable_consumers()
        )

    def _raise_failure(self) -> None:
        """What would have a real stack restart or retry for ever must fail a test instead."""
        for chore in self._chores:
            if chore.done() and (error := chore.exception()):
                while isinstance(error, BaseExceptionGroup):
                    error = error.exceptions[0]
                raise error
        for _, name, consumer in self.broker.durable_consumers():
            if consumer.most_retries > _MOST_RETRIES:
                message = f"{name} fails each time that it takes one of its deliveries"
                raise FolkmootError(Code.INTERNAL, message, "The log has the exception.")
