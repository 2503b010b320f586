"""A worker runs the skills of one of the project's agents."""

import asyncio

from folkmoot.host.directory import heartbeat
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.protocols.perform import skill_machine
from folkmoot.sdk.models import Models

from .loading import load_agent, started
from .running import Skills


async def serve(process: Process) -> None:
    agent = load_agent(process.project, process.name)
    async with started(agent) as deps, process.join() as member, asyncio.TaskGroup() as tasks:
        skills = Skills(process.name, agent._skills, Models(process.project, process.name), deps)
        tasks.create_task(heartbeat(member, skills.schemas()))
        process.ready()
        await Host(member, skill_machine, lambda _, skill: skills.bid(skill), skills.run).run()
