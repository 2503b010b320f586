"""The Sandbox: a `Moot` with its own stack."""

import asyncio
import contextlib
import math
import os
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import UTC, datetime
from typing import Any, Self

from folkmoot.archive.alerts import Alerts
from folkmoot.archive.proofs import verdict_of
from folkmoot.archive.store import Archive
from folkmoot.audit.verifier import Verdict
from folkmoot.flow.checks import check_flows, check_skills
from folkmoot.flow.fields import milliseconds
from folkmoot.host.arrivals import Receipt
from folkmoot.host.caller import Caller, task_id
from folkmoot.host.directory import fetch_roster
from folkmoot.host.task import Progress, Task
from folkmoot.monitoring.alert import Alert
from folkmoot.project.authority import issue_keys
from folkmoot.project.keys import load_root, root_file
from folkmoot.sdk.client import OPERATOR_SOURCE, Moot
from folkmoot.testing.link import Link
from folkmoot.testing.scripts import stand_ins
from folkmoot.testing.stack import Stack
from folkmoot.testing.workspace import workspace
from folkmoot.wire.errors import Code, FolkmootError
from folkmoot.wire.subjects import MESSAGES, OPERATOR

_PATIENCE_SECONDS = 2.0
"""How long a look at a task waits for a skill that is at work and journals nothing."""
_AFTERMATH_SECONDS = 0.05
"""The same for what follows a task's ending, which may be other tasks' work."""


class Sandbox(Moot):
    """Runs a project in this event loop, on the real services and a bus in memory.

    `project` is a `folkmoot.yaml` or its folder, and `env` is added to the environment meanwhile.
    `models` gives each model an answer, a list of them to give in turn, a function of the request,
    or a `Recording`.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        models: Mapping[str, Any] | None = None,
    ) -> None:
        self._path = project
        self._env = env or {}
        self._models = models or {}

    async def __aenter__(self) -> Self:
        self._opened = self._open()
        await self._opened.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.__aexit__(None, None, None)

    @property
    def now(self) -> datetime:
        """The time, as the agents have it."""
        return datetime.fromtimestamp(self._stack.clock.now() / 1000, UTC)

    @property
    def appends(self) -> int:
        """How many entries have been written so far, to all journals together."""
        return self._stack.tripwires.appends

    @property
    def crashed(self) -> list[str]:
        """Who has been killed so far, in order."""
        return list(self._stack.crashed)

    async def run(
        self,
        name: str,
        input: Any = None,
        *,
        id: str | None = None,
        subject: str | None = None,
        untrusted: bool = False,
        progress: Callable[[Progress], object] | None = None,
    ) -> Task:
        """Submit a task and `wait` for it."""
        id = task_id(id)
        async with self._caller.progress(id, progress) if progress else contextlib.nullcontext():
            await self.submit(name, input, id=id, subject=subject, untrusted=untrusted)
            return await self.wait(id)

    async def wait(self, id: str, *, timeout: float | None = None) -> Task:
        """A task once it has ended, or needs a person or an event to go on. Idle time is skipped.

        With `timeout`, the task as it stands after that many seconds, skipped ones included. That,
        or `advance`, lets an approval expire.
        """
        racing = [
            asyncio.ensure_future(super().wait(id, timeout=timeout)),
            asyncio.ensure_future(self._hurry(id, timeout)),
        ]
        try:
            done, _ = await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for each in racing:
                each.cancel()
            await asyncio.gather(*racing, return_exceptions=True)
        task = done.pop().result()
        await self._stack.rest(_AFTERMATH_SECONDS)
        return task

    async def publish(
        self,
        type: str,
        data: Any = None,
        *,
        id: str | None = None,
        source: str = OPERATOR_SOURCE,
        subject: str | None = None,
        caller: str = OPERATOR,
    ) -> Receipt:
        """Send an event as `caller`, which names a token, a webhook or another source."""
        return await self._publish(caller, data, type=type, id=id, source=source, subject=subject)

    async def get(self, id: str) -> Task:
        await self._stack.rest(_PATIENCE_SECONDS)
        return await super().get(id)

    async def approve(
        self,
        id: str,
        *,
        yes: bool = True,
        by: str | None = None,
        step: str | None = None,
        note: str = "",
    ) -> Task:
        await self._stack.rest(_PATIENCE_SECONDS)
        await super().approve(id, yes=yes, by=by, step=step, note=note)
        return await self.get(id)

    async def settle(
        self, id: str, *, happened: bool, result: Any = None, step: str | None = None
    ) -> Task:
        await self._stack.rest(_PATIENCE_SECONDS)
        await super().settle(id, happened=happened, result=result, step=step)
        return await self.get(id)

    async def idle(self) -> None:
        """Return once nothing more can happen without time or a person."""
        await self._stack.rest()

    async def advance(self, by: str | float) -> None:
        """Let time pass, such as `"7d"` or 90 seconds. Each timer on the way fires in its turn."""
        try:
            length = milliseconds(by, least=0)
        except ValueError as error:
            raise FolkmootError(Code.INVALID_INPUT, str(error)) from None
        await self.idle()
        until = self._stack.clock.now() + length
        while self._stack.jump(until):
            await self.idle()

    async def crash(self, name: str) -> None:
        """Kill an agent or a service, as `kill -9` would, and return once a fresh one is up."""
        await self._stack.crash(name)

    def crash_before(self, append: int) -> None:
        """Kill whoever is about to write that entry, counted from 1 as in `appends`."""
        self._stack.tripwires.before.add(self._still_to_come(append))

    def crash_after(self, append: int) -> None:
        """Kill whoever writes that entry, once it is stored and before the writer knows."""
        self._stack.tripwires.after.add(self._still_to_come(append))

    async def verify(self, id: str) -> Verdict:
        """What `folkmoot verify` would say of a task's record."""
        await self.get(id)
        project = self._stack.project
        with Archive.open(project.archive) as archive:
            return verdict_of(archive, id, load_root(root_file(project)))

    async def alerts(self) -> list[Alert]:
        """What the monitor has raised so far, oldest first, as `folkmoot alerts` has it."""
        await self._stack.rest(_PATIENCE_SECONDS)
        with Archive.open(self._stack.project.archive) as archive:
            return Alerts().of(archive)

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[None]:
        with workspace(self._path, self._env) as project:
            check_flows(project.document)
            issue_keys(project)
            self._stack = stack = Stack(project, stand_ins(project, self._models))
            link = Link(stack.broker, OPERATOR)
            async with stack.running():
                try:
                    async with Caller.open(stack.member(link)) as caller:
                        super().__init__(project, caller)
                        roster = await fetch_roster(caller.member)
                        assert roster, "no coordinator is ready before the roster is whole"
                        check_skills(project.document, roster.skills_by_agent())
                        yield
                finally:
                    link.cut()

    async def _hurry(self, id: str, timeout: float | None) -> Task:
        """Jump from timer to timer, for as long as that can bring the task on."""
        stack, messages = self._stack, self._stack.broker.streams[MESSAGES]
        limit = math.inf if timeout is None else stack.clock.now() + 1000 * timeout
        sent, due = -1, 0.0
        while True:
            await stack.rest()
            changes = stack.broker.changes
            # A look replays journals, so take one only when what the task waits for may differ.
            if sent != messages.end or stack.clock.now() >= due:
                sent, task = messages.end, await super().get(id)
                due = min((wait.until for wait in task.waits if wait.until), default=math.inf)
            if stack.broker.changes != changes:
                sent = -1
            elif task.ended or (timeout is None and _needs_a_person(task)) or not stack.jump(limit):
                return task

    def _still_to_come(self, append: int) -> int:
        if append <= self.appends:
            message = f"append {append} is not still to come: the next is {self.appends + 1}"
            raise FolkmootError(Code.INVALID_INPUT, message)
        return append


def _needs_a_person(task: Task) -> bool:
    return task.state in ("in_doubt", "parked") or (
        task.state == "waiting" and not any(wait.kind == "time" for wait in task.waits)
    )
