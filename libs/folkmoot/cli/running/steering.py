"""`approve`, `settle`, `cancel`, `pause`, `resume` and `retry`."""

from collections.abc import Awaitable, Callable

from folkmoot.cli.running.tasks import describe
from folkmoot.host.task import Task
from folkmoot.project.folder import Project
from folkmoot.sdk.client import Moot, operator


async def steer(project: Project, act: Callable[[Moot], Awaitable[Task]], *, json: bool) -> None:
    """Act on a task, and show how it stands then."""
    async with operator(project) as caller:
        describe(await act(Moot(project, caller)), json=json)
