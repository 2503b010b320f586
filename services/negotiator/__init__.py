"""The negotiator holds group decisions among owners."""

import asyncio

from folkmoot.host.directory import Directory
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.protocols.decisions import decision_machine


async def serve(process: Process) -> None:
    async with process.join() as member, asyncio.TaskGroup() as tasks:
        directory = Directory(member, process.project.config.agents)
        tasks.create_task(directory.watch())
        await directory.complete()
        process.ready()
        await Host(member, decision_machine, lambda _, skill: directory.roster.offers(skill)).run()
