"""The negotiator holds group decisions among owners, and keeps the book of leases."""

import asyncio

from folkmoot.host.directory import Directory
from folkmoot.host.process import Process
from folkmoot.protocols.agree import ROOT
from folkmoot.protocols.brief import MAY_BRIEF
from folkmoot.protocols.leases import CAPACITY
from folkmoot.wire.content import Json

from .chair import Chair


async def serve(process: Process) -> None:
    config = process.project.config

    def facts(kind: str, name: str) -> Json:
        if kind == ROOT:
            return member.trust.root.hex()
        if kind == MAY_BRIEF:
            return config.coordinates(name)
        return config.resources.get(name) if kind == CAPACITY else directory.roster.offers(name)

    async with process.join() as member, asyncio.TaskGroup() as tasks:
        directory = Directory(member, config.agents)
        tasks.create_task(directory.watch())
        await directory.complete()
        process.ready()
        await Chair(member, facts, config.coordinators).run()
