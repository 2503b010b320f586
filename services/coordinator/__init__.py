"""A coordinator runs flows: the platform's own, or a team's."""

import asyncio

from folkmoot.flow.checks import check_flows
from folkmoot.flow.engine import flow_machine
from folkmoot.flow.facts import look_up
from folkmoot.host.directory import Directory, heartbeat
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.protocols.roster import Card, SkillCard
from folkmoot.wire.content import Json, encode, token


async def serve(process: Process) -> None:
    document = process.project.document
    check_flows(document)
    flows = {
        name: SkillCard(input=flow.input, kind="flow")
        for name, flow in document.config.flows.items()
        if flow.coordinator == process.name
    }
    edition = token(encode([document.data.get(key) for key in ("flows", "groups")]).decode())

    def facts(kind: str, name: str) -> Json:
        return look_up(document, process.name, directory.roster, kind, name)

    async with process.join() as member, asyncio.TaskGroup() as tasks:
        directory = Directory(member, document.config.agents)
        tasks.create_task(directory.watch())
        tasks.create_task(
            heartbeat(member, Card(since=member.now(), skills=flows, edition=edition))
        )
        await directory.complete()
        process.ready()
        await Host(member, flow_machine, facts).run()
