"""A worker runs the skills of one of the project's agents."""

import asyncio
import contextlib

from folkmoot.flow.sittings import private_callers
from folkmoot.host.directory import heartbeat
from folkmoot.host.loop import Host
from folkmoot.host.process import Process
from folkmoot.host.pulse import pulse
from folkmoot.protocols.brief import MAY_BRIEF
from folkmoot.protocols.people import GROUP
from folkmoot.protocols.perform import ALLOWED, BID, skill_machine
from folkmoot.protocols.roster import Card
from folkmoot.sdk.models import Models
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import NEGOTIATOR

from .discretion import Discretion
from .edition import edition_of
from .loading import load_agent, started
from .running import Skills
from .safe import Safe


async def serve(process: Process) -> None:
    agent = load_agent(process.project, process.name)
    spec = process.project.config.agents[process.name]
    private = private_callers(process.project.config)

    def facts(kind: str, name: str) -> Json:
        if kind == MAY_BRIEF:  # The negotiator passes on only what a coordinator has sent it.
            return name == NEGOTIATOR or process.project.config.coordinates(name)
        if kind == GROUP:
            return process.project.config.people_of(name)
        if kind == ALLOWED:
            return private.get(name) if (named := spec.callers_of(name)) is None else named
        return skills.bid(name) if kind == BID else safe.fact(kind, name)

    async with started(agent) as deps, process.join() as member, asyncio.TaskGroup() as tasks:
        skills = Skills(member, agent, Models(process.project, process.name), deps)
        safe = Safe(process.project, process.name)
        discretion = Discretion(member, safe, spec.keeps, skills.run)
        host = Host(member, skill_machine, facts, discretion.run)
        cards = {name: skill.card for name, skill in agent._skills.items()}
        edition = edition_of(process.project, process.name)
        card = Card(since=member.now(), skills=cards, edition=edition)
        tasks.create_task(heartbeat(member, card))
        with pulse(process, card, host.messages) if process.alone else contextlib.nullcontext():
            process.ready()
            await host.run()
