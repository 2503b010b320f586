"""A worker runs the skills of one of the project's agents."""

import asyncio
import contextlib

from folkmoot.host.directory import heartbeat
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.host.pulse import pulse
from folkmoot.protocols.brief import MAY_BRIEF
from folkmoot.protocols.perform import BID, skill_machine
from folkmoot.protocols.roster import Card
from folkmoot.sdk.models import Models
from folkmoot.wire.content import Json

from .edition import edition_of
from .loading import load_agent, started
from .running import Skills


async def serve(process: Process) -> None:
    agent = load_agent(process.project, process.name)
    spec = process.project.config.agents[process.name]

    def facts(kind: str, name: str) -> Json:
        if kind == MAY_BRIEF:
            return process.project.config.coordinates(name)
        return skills.bid(name) if kind == BID else spec.callers_of(name)

    async with started(agent) as deps, process.join() as member, asyncio.TaskGroup() as tasks:
        skills = Skills(member, agent, Models(process.project, process.name), deps)
        host = Host(member, skill_machine, facts, skills.run)
        cards = {name: skill.card for name, skill in agent._skills.items()}
        edition = edition_of(process.project, process.name)
        card = Card(since=member.now(), skills=cards, edition=edition)
        tasks.create_task(heartbeat(member, card))
        with pulse(process, card, host.messages) if process.alone else contextlib.nullcontext():
            process.ready()
            await host.run()
