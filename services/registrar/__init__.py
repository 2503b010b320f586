"""The registrar enrols agents while the stack runs, revokes keys, and holds owners to quotas."""

import asyncio
import math

from folkmoot.host.process import Process
from folkmoot.project.provision import open_system, registry_on

from .aftermath import Aftermath
from .desk import Desk
from .quotas import Quotas

_LOOK_SECONDS = 0.5


async def serve(process: Process) -> None:
    async with (
        process.join() as member,
        process.join() as listener,  # Apart, so that a flood does not delay its own end.
        open_system(process.project, math.inf) as system,
        asyncio.TaskGroup() as tasks,
    ):
        registry = registry_on(process.project, member.bus, system)
        await Desk(member, registry, process.project.config).open(tasks)
        aftermath, quotas = Aftermath(member, registry), Quotas(listener, registry)
        tasks.create_task(quotas.enforce())
        process.ready()
        await registry.settle()
        while True:
            register = await registry.read()
            await quotas.follow(register)
            await aftermath.follow(register, tasks)
            await asyncio.sleep(_LOOK_SECONDS)
