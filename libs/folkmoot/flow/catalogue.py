"""The fact `catalogue`: the skills that a flow may put in a plan."""

from dataclasses import asdict

from folkmoot.flow.config import Config
from folkmoot.flow.steps.planning.menu import Entry
from folkmoot.protocols.offers import EFFECT, FLOW, SKILL
from folkmoot.protocols.roster import Roster
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR

_ABOUT_CHARACTERS = 500


def catalogue(config: Config, coordinator: str, roster: Roster, name: str) -> Json:
    """Effects, flows and events' handlers must be named, or a planner could do what nobody meant
    it to, such as run a flow that the caller's token may not."""
    flow, _, named = name.partition(":")
    # A team's coordinator asks in its own name.
    asker = (
        {flow} if coordinator == COORDINATOR else {coordinator, config.agents[coordinator].owner}
    )
    listed = [each for agent in roster.agents.values() for each in agent.skills.items()]
    special = {skill for skill, standing in listed if standing.kind != SKILL or standing.on}
    targets = named.split(",") if named else sorted({skill for skill, _ in listed} - special)
    return [asdict(entry) for each in targets if (entry := _entry(config, roster, each, asker))]


def _entry(config: Config, roster: Roster, target: str, asker: set[str]) -> Entry | None:
    agent, _, skill = target.rpartition(".")
    if flow := config.flows.get(skill):
        entry = Entry(target, flow.description, flow.input, flow.output, FLOW)
        return entry if _admits(flow.callers, asker) else None
    offered = [offer for offer in roster.offers(skill) if agent in ("", offer["agent"])]
    specs = [config.agents.get(offer["agent"]) for offer in offered]
    if not any(_admits(spec.callers_of(skill) if spec else None, asker) for spec in specs):
        return None
    written = next((spec.skills[skill] for spec in specs if spec and skill in spec.skills), None)
    input = dict(roster.inputs.get(skill) or {})
    about = str(input.pop("description", "") or (written.description if written else ""))
    kind = EFFECT if any(offer["kind"] == EFFECT for offer in offered) else SKILL
    return Entry(target, about[:_ABOUT_CHARACTERS], input, written and written.output, kind)


def _admits(callers: list[str] | None, asker: set[str]) -> bool:
    return callers is None or not asker.isdisjoint(callers)
