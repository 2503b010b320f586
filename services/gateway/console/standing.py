"""Owners and their agents, by the monitor's roster."""

from collections.abc import Mapping

from folkmoot.flow.config import Config
from folkmoot.protocols.roster import Roster
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR


def by_owner(roster: Roster, config: Config, tasks: Mapping[str, int]) -> list[Json]:
    """`tasks` says how many each owner took part in."""
    owned: dict[str, list[Json]] = {}
    for name, listing in sorted(roster.agents.items()):
        skills = [{"name": skill, **each.model_dump()} for skill, each in listing.skills.items()]
        state = "alive" if listing.alive else "silent"
        if listing.alive and any(r.agent == name and r.quarantined for r in roster.restraints):
            state = "quarantined"
        if name != COORDINATOR:
            agent = {"name": name, "state": state, "since": listing.since, "skills": skills}
            owned.setdefault(listing.owner, []).append(agent)
    for name in sorted(config.agents.keys() & roster.unheard):
        agent = {"name": name, "state": "unheard", "since": None, "skills": []}
        owned.setdefault(config.agents[name].owner, []).append(agent)
    return [
        {"name": owner, "tasks": tasks.get(owner, 0), "agents": agents}
        for owner, agents in sorted(owned.items())
    ]
