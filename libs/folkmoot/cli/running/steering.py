"""`approve`, `settle`, `cancel`, `pause`, `resume` and `retry`."""

from collections.abc import Awaitable, Callable

from folkmoot.cli.running.tasks import describe
from folkmoot.cli.terminal import say
from folkmoot.host.steering import Steering
from folkmoot.host.task import Task
from folkmoot.identity.signing import Signer
from folkmoot.project.folder import Project
from folkmoot.project.keys import load_keys
from folkmoot.sdk.client import Moot, operator
from folkmoot.wire.content import Json


async def steer(project: Project, act: Callable[[Moot], Awaitable[Task]], *, json: bool) -> None:
    """Act on a task, and show how it stands then."""
    async with operator(project) as caller:
        describe(await act(Moot(project, caller)), json=json)


async def approve(
    project: Project, task: str, step: str | None, by: str | None, said: Json, *, json: bool
) -> None:
    def signer_of(person: str) -> Signer:
        say(f"signing as {person}")
        return load_keys(project, person).signer

    async with operator(project) as caller:
        answered = await Steering(caller, signer_of).answer(task, "approval", step, by, said)
    describe(answered, json=json)
