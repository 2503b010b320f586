"""The gateway takes events and tasks from systems that do not run the SDK, and gives results."""

import asyncio
import contextlib

from folkmoot.host.caller import Caller
from folkmoot.host.directory import Directory
from folkmoot.host.process import Process

from .dispatcher import Dispatcher
from .gateway import Gateway
from .inbox import drain
from .mailroom import Mailroom


async def serve(process: Process) -> None:
    project = process.project
    async with process.join() as member, Caller.open(member) as caller, asyncio.TaskGroup() as work:
        directory = Directory(member, project.config.agents)
        gateway = Gateway(project, caller, directory)
        work.create_task(directory.watch())
        work.create_task(Dispatcher(caller, gateway.router, gateway.queue).run())
        work.create_task(Mailroom(member, project.config).run())
        async with contextlib.AsyncExitStack() as leaving:
            if process.alone:
                leaving.push_async_callback(drain, member.bus)
                await leaving.enter_async_context(_ports(gateway))
            process.ready()
            await asyncio.Future()


def _ports(gateway: Gateway) -> contextlib.AbstractAsyncContextManager[None]:
    """A Sandbox opens none, and is spared importing the servers."""
    from .listening import listening

    return listening(gateway)
