"""Running tasks from Python."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from folkmoot.host.arrivals import Arrivals, Receipt, arrival_of
from folkmoot.host.caller import Caller, task_id
from folkmoot.host.feedback import give
from folkmoot.host.member import join
from folkmoot.host.origin import Origin, origin_of
from folkmoot.host.steering import Steering
from folkmoot.host.task import Progress, Task
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.protocols.conversation import CANCEL_JOB, PAUSE_JOB, RESUME_JOB
from folkmoot.protocols.feedback import Feedback, Outcome
from folkmoot.sdk.plain import plain
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import OPERATOR

PATIENCE_SECONDS = 30
"""How long a connected client rides out a restart of NATS."""
OPERATOR_SOURCE = "/operator"


class Moot:
    """A connection to a project's running stack. `connect()` makes one."""

    def __init__(self, project: Project, caller: Caller) -> None:
        self._project = project
        self._caller = caller
        self._steering = Steering(caller, lambda person: load_keys(project, person).signer)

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
        """Run a flow, a `skill` or an `agent.skill`, and return the task once it has ended.

        The same id with the same input is the same task. With other input it raises a conflict.
        `subject` names the person whom it is about, for `audit` and `erase` to find it by.
        `untrusted` says that the input is from outside, so that guards apply.
        """
        id, origin = task_id(id), about(self._project, subject, untrusted)
        async with self._caller.progress(id, progress) if progress else contextlib.nullcontext():
            return await self._caller.run(name, plain(input), id, origin)

    async def submit(
        self,
        name: str,
        input: Any = None,
        *,
        id: str | None = None,
        subject: str | None = None,
        untrusted: bool = False,
    ) -> Task:
        """Like `run`, but return as soon as the task is safely stored."""
        origin = about(self._project, subject, untrusted)
        return await self._caller.submit(name, plain(input), id, origin)

    async def publish(
        self,
        type: str,
        data: Any = None,
        *,
        id: str | None = None,
        source: str = OPERATOR_SOURCE,
        subject: str | None = None,
    ) -> Receipt:
        """Send an event, and return once the gateway has acted on it.

        The same `source` and `id` are the same event. With other data it raises a conflict.
        """
        return await self._publish(OPERATOR, data, type=type, id=id, source=source, subject=subject)

    async def get(self, id: str) -> Task:
        """A task as it stands, with what it waits for."""
        return await self._caller.inspect(await self._caller.opening(id), behind=True)

    async def wait(self, id: str, *, timeout: float | None = None) -> Task:
        """A task once it has ended, or as it stands after `timeout` seconds."""
        return await self._caller.wait(await self._caller.opening(id), timeout)

    async def approve(
        self,
        id: str,
        *,
        yes: bool = True,
        by: str | None = None,
        step: str | None = None,
        note: str = "",
    ) -> Task:
        """Sign an answer as the person `by`. `step` tells apart several approvals that wait."""
        return await self._steering.answer(id, "approval", step, by, {"yes": yes, "note": note})

    async def settle(
        self, id: str, *, happened: bool, result: Any = None, step: str | None = None
    ) -> Task:
        """Say whether an effect in doubt happened, and with what result. If not, it is caused."""
        said = {"yes": happened, "result": plain(result)}
        return await self._steering.answer(id, "doubt", step, None, said)

    async def feedback(
        self,
        id: str,
        *,
        expected: Any = None,
        right: bool | None = None,
        score: float | None = None,
        note: str = "",
    ) -> Feedback:
        """Say how a task should have ended: its `expected` output, whether it was `right`, or a
        `score` from 0 to 1. Saying the same again changes nothing, and anything else corrects it.
        """
        said = {"expected": plain(expected), "right": right, "score": score, "note": note}
        outcome = Outcome.read(said)
        return await give(self._caller, await self._caller.opening(id), outcome, OPERATOR)

    async def cancel(self, id: str) -> Task:
        """Stop a task and all that it asked for. Its flow's `finally` still runs."""
        return await self._steering.tell(id, CANCEL_JOB)

    async def pause(self, id: str) -> Task:
        """Start no further step of a task's flow. Those under way finish."""
        return await self._steering.tell(id, PAUSE_JOB)

    async def resume(self, id: str) -> Task:
        return await self._steering.tell(id, RESUME_JOB)

    async def retry(self, id: str) -> Task:
        """Submit a failed or cancelled task's input again, as a new task."""
        return await self._steering.retry(id)

    async def _publish(self, caller: str, data: Any, id: str | None, **named: Json) -> Receipt:
        from folkmoot.wire.event import from_json  # Most clients never pay for the SDK's import.

        event = from_json({"specversion": "1.0", "id": task_id(id), **named, "data": plain(data)})
        member, keys = self._caller.member, load_keys(self._project, OPERATOR)
        return await Arrivals(member.bus).send(*arrival_of(caller, event, keys, member.now()))


@contextlib.asynccontextmanager
async def connect(project: str | os.PathLike[str] | None = None) -> AsyncIterator[Moot]:
    """Connect to the stack of the project in the current folder, or of the one named."""
    found = Project(project)
    async with operator(found) as caller:
        yield Moot(found, caller)


@contextlib.asynccontextmanager
async def operator(project: Project) -> AsyncIterator[Caller]:
    async with join(project, OPERATOR, patience=PATIENCE_SECONDS) as me, Caller.open(me) as caller:
        yield caller


def about(project: Project, subject: str | None, untrusted: bool = False) -> Origin:
    """The operator's task, about that person."""
    origin = origin_of(OPERATOR) if untrusted else Origin()
    if not subject:
        return origin
    return origin.about(load_keys(project, OPERATOR).subject_label(subject))
