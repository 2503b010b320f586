"""The registrar enrols other teams' agents while the stack runs, and retires and revokes keys."""

import asyncio
import math

from folkmoot.host.process import Process
from folkmoot.project.provision import open_system, registry_on

from .aftermath import Aftermath
from .desk import Desk


async def serve(process: Process) -> None:
    async with (
        process.join() as member,
        open_system(process.project, math.inf) as system,
        asyncio.TaskGroup() as tasks,
    ):
        registry = registry_on(process.project, member.bus, system)
        await Desk(member, registry, process.project.config).open(tasks)
        tasks.create_task(Aftermath(member, registry).run())
        process.ready()
