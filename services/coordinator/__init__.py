"""The coordinator runs flows."""

import asyncio

from folkmoot.flow.checks import check_flows
from folkmoot.flow.engine import DEFINITION, flow_machine
from folkmoot.host.directory import Directory, heartbeat
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR, PLATFORM_OWNER

_ITSELF = {"agent": COORDINATOR, "owner": PLATFORM_OWNER, "alive": True}


async def serve(process: Process) -> None:
    document = process.project.document
    check_flows(document)
    definitions = document.data.get("flows", {})

    def facts(kind: str, name: str) -> Json:
        if kind == DEFINITION:
            return definitions.get(name)
        if name in definitions:  # A flow is a skill, which the coordinator offers.
            return [{**_ITSELF, "successes": 0, "failures": 0}]
        return directory.roster.offers(name)

    async with process.join() as member, asyncio.TaskGroup() as tasks:
        directory = Directory(member)
        tasks.create_task(directory.watch())
        inputs = {name: flow.input for name, flow in document.config.flows.items()}
        tasks.create_task(heartbeat(member, inputs))
        await directory.complete()
        process.ready()
        await Host(member, flow_machine, facts).run()
