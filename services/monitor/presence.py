"""Who is alive, and what each offers, from heartbeats."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from folkmoot.flow.fields import SKILL_NAME
from folkmoot.identity.trust import covers
from folkmoot.protocols.offers import FLOW
from folkmoot.protocols.perform import BROADCAST
from folkmoot.protocols.register import Owner, Register
from folkmoot.protocols.roster import CARD, MAX_SKILLS, Card, Listing, Roster, SkillCard, Standing
from folkmoot.wire.content import MAX_BYTES, Json, encode
from folkmoot.wire.envelope import Message
from folkmoot.wire.subjects import COORDINATOR, MONITOR

log = logging.getLogger("folkmoot.monitor")

MISSED_BEATS = 4
MAX_SCHEMA_BYTES = 8 * 1024
"""Of one agent's, in all. Larger ones are left out of the roster, which has to fit a message."""
MAX_ROSTER_BYTES = MAX_BYTES * 7 // 8


class Presence:
    """Time is counted in the monitor's own heartbeats, as they come back to it.

    So while the bus or the monitor is down, time stands still and nobody is taken for dead.
    """

    def __init__(
        self,
        roster: Roster,
        configured: Sequence[str],
        register: Register,
        team_flows: Mapping[str, str],
    ) -> None:
        self._roster = roster
        self._team_flows = team_flows
        self._configured = configured
        self._missed: dict[str, int] = {}
        self._cards: dict[str, Card] = {}
        for listing in roster.agents.values():
            listing.since = 0  # What the last monitor heard may be of a process that has gone.
        self.follow(register)

    def follow(self, register: Register) -> None:
        """List those who are enrolled now, each within its owner's limits."""
        self._register, roster = register, self._roster
        known = register.agents
        roster.revoked = [
            name for name in self._configured if name in known and not known[name].keys
        ]
        guests = [name for name in register.active() if not self._owner_of(name).local]
        enrolled = [name for name in (*self._configured, *guests) if name not in roster.revoked]
        self._missed = {name: self._missed.get(name, 0) for name in enrolled}
        roster.agents = {name: each for name, each in roster.agents.items() if name in enrolled}
        self._cards = {name: card for name, card in self._cards.items() if name in enrolled}
        for name, listing in roster.agents.items():
            listing.owner = known[name].owner if name in known else listing.owner
            offered = listing.skills.items()
            listing.skills = {s: each for s, each in offered if self._may_offer(name, s, each)}
        self._restate()

    def _owner_of(self, agent: str) -> Owner:
        return self._register.owners[self._register.agents[agent].owner]

    def _may_offer(self, agent: str, skill: str, card: SkillCard | Standing) -> bool:
        """A flow's tasks go straight to whoever offers it, so no card's word is taken for that.
        Another team hears only the events that it is certified for."""
        if card.kind == FLOW and agent not in (COORDINATOR, self._team_flows.get(skill)):
            return False
        if agent not in self._register.agents:
            return True
        owner = self._owner_of(agent)
        events = [each for each in owner.skills if ":" in each]
        limited = owner.skills or not owner.local
        if card.on and limited and not covers(events, BROADCAST + card.on):
            return False
        return not owner.skills or covers(owner.skills, skill)

    def hear(self, beat: Message) -> bool:
        """Whether it changed the roster."""
        name, changed = beat.envelope.sender, False
        if (beat.envelope.recipient, beat.envelope.ontology) != (MONITOR, CARD):
            return False
        if name == MONITOR:
            for agent, listing in self._roster.agents.items():
                self._missed[agent] += 1
                if listing.alive and self._missed[agent] > MISSED_BEATS:
                    listing.alive, changed = False, True
        elif name in self._missed:
            card, known = Card.model_validate(beat.value), self._cards.get(name)
            self._missed[name] = 0
            # Of an agent's replicas, the newest speaks for what it offers.
            if known is None or card.since > known.since or not self._roster.agents[name].alive:
                # A stranger that has been vouched for may still beat under its old key.
                enrolled = self._register.agents.get(name)
                self._list(name, enrolled.owner if enrolled else beat.owner, card)
                changed = True
        return changed

    def _list(self, name: str, owner: str, card: Card) -> None:
        self._cards[name] = card
        past = self._roster.agents[name].skills if name in self._roster.agents else {}
        named = [skill for skill in card.skills if SKILL_NAME.fullmatch(skill)]
        named = named if name == COORDINATOR else named[:MAX_SKILLS]
        offered = [skill for skill in named if self._may_offer(name, skill, card.skills[skill])]
        skills = {skill: past.get(skill, Standing()) for skill in offered}
        for skill, standing in skills.items():
            standing.kind, standing.on = card.skills[skill].kind, card.skills[skill].on
        self._roster.agents[name] = Listing(
            owner=owner, alive=True, since=card.since, skills=skills, edition=card.edition
        )
        self._restate()
        while len(encode(self._roster.model_dump())) > MAX_ROSTER_BYTES and self._shed():
            self._restate()

    def _shed(self) -> bool:
        """Unlist the skills of one agent, of the owner that takes the most room."""
        agents, inputs = self._roster.agents, self._roster.inputs
        sizes = {
            name: len(listing.model_dump_json()) + len(encode([*map(inputs.get, listing.skills)]))
            for name, listing in agents.items()
            if listing.skills and name != COORDINATOR
        }
        taken: Counter[str] = Counter()
        for name, size in sizes.items():
            taken[agents[name].owner] += size
        if sizes:
            name = max(sizes, key=lambda name: (taken[agents[name].owner], sizes[name]))
            log.warning("the roster is full, so %s's skills are not listed", name)
            agents[name].skills = {}
        return bool(sizes)

    def _restate(self) -> None:
        roster = self._roster
        roster.unheard = [
            n for n in self._configured if n in self._missed and n not in roster.agents
        ]
        before, roster.inputs = roster.inputs, {}
        for name, listing in roster.agents.items():
            schemas = _schemas(name, self._cards[name]) if name in self._cards else before
            for skill in listing.skills:
                agreed = roster.inputs.get(skill, schemas.get(skill)) == schemas.get(skill)
                roster.inputs[skill] = schemas.get(skill) if agreed else None


def _schemas(name: str, card: Card) -> dict[str, Json]:
    schemas = {skill: described.input for skill, described in card.skills.items()}
    return schemas if name == COORDINATOR or len(encode(schemas)) <= MAX_SCHEMA_BYTES else {}
