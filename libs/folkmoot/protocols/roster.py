"""The directory, as the monitor signs it: who offers what, who is alive, and how each has done."""

from typing import Literal

from pydantic import BaseModel, Field

from folkmoot.mechanisms.standing import WHOLE, Form
from folkmoot.protocols.offers import FLOW
from folkmoot.wire.content import Json
from folkmoot.wire.subjects import COORDINATOR

CARD = "folkmoot.card"
ROSTER = "folkmoot.roster"
MAX_SKILLS = 128
"""Of one agent, as the roster has to fit a message."""


class SkillCard(BaseModel, frozen=True):
    input: dict[str, Json] | None = None
    """A JSON Schema. Its `description` says what the skill does."""
    kind: Literal["skill", "effect", "flow"] = "skill"
    on: str = Field(default="", max_length=256)
    """The type of event that it subscribes to."""


class Card(BaseModel, frozen=True):
    """What an agent says of itself in every heartbeat."""

    since: int = Field(ge=0, lt=2**62)
    """When its process started."""
    skills: dict[str, SkillCard]
    edition: str = Field(default="", max_length=32)
    """A digest of its code and settings."""


class Outcomes(BaseModel):
    successes: int = 0
    failures: int = 0
    recent: tuple[int, ...] = ()
    """Its `Form`. Until it has one, the counts above stand in."""

    @property
    def form(self) -> Form:
        return Form(*self.recent) if self.recent else Form.of_counts(self.successes, self.failures)


class Standing(Outcomes):
    kind: str = "skill"
    on: str = ""


class Listing(BaseModel):
    owner: str
    alive: bool
    since: int
    skills: dict[str, Standing]
    edition: str = ""


class Restraint(BaseModel):
    """What a policy has done about an agent. It outlives the agent's key."""

    agent: str
    owner: str
    skill: str = ""
    """Empty for all of them."""
    credence: int = Field(default=WHOLE, ge=0, le=WHOLE)
    """What is left of the trust in it, in thousandths."""
    quarantined: bool = False
    shadow: int = Field(default=0, ge=0, le=WHOLE)
    """In how many tasks of a thousand it is still put the question, while it is quarantined."""
    approval: str = ""
    """The group that must approve its work."""


class Roster(BaseModel):
    agents: dict[str, Listing] = {}
    unheard: list[str] = []
    """Agents that are enrolled and have never said what they offer."""
    revoked: list[str] = []
    """Agents of the configuration that nobody is to wait for."""
    inputs: dict[str, dict[str, Json] | None] = {}
    """The schema of each skill's input, or None where its agents differ."""
    records: dict[str, dict[str, Outcomes]] = {}
    """By owner and skill. They outlive any agent, so a new key starts with its owner's."""
    restraints: list[Restraint] = []
    seals: dict[str, str] = {}
    """For each skill that has rivals, the monitor's signature on their standings."""
    counted_to: int = 0
    """The standings cover the message stream up to here."""
    credited_to: int = 0
    """And the feedback up to here."""
    open_from: int = 0
    """No message before this position belongs to a conversation that is still open."""

    def offers(self, skill: str) -> list[Json]:
        """The fact `offers`."""
        offered: list[Json] = [
            {
                "agent": name,
                "owner": agent.owner,
                "alive": agent.alive,
                "kind": standing.kind,
                "successes": standing.successes,
                "failures": standing.failures,
            }
            for name, agent in self.agents.items()
            if (standing := agent.skills.get(skill))
        ]
        held = [each for each in self.restraints if each.skill in ("", skill)]
        for offer in offered if held else ():
            offer.update(_strictest([each for each in held if each.agent == offer["agent"]]))
        if len(offered) > 1:
            self._add_standings(skill, offered, held)
        return offered

    def _add_standings(self, skill: str, rivals: list[Json], held: list[Restraint]) -> None:
        owners_compete = len({offer["owner"] for offer in rivals}) > 1
        for offer in rivals:
            agent, owner = offer["agent"], offer["owner"]
            offer["standing"] = list(self.agents[agent].skills[skill].form)
            if owners_compete:
                record = self.records.get(owner, {}).get(skill) or Outcomes()
                offer["owner_record"] = [record.successes, record.failures]
                offer["owner_standing"] = list(record.form)
                if lowered := [each.credence for each in held if each.owner == owner]:
                    offer["owner_credence"] = min(lowered)
        if skill in self.seals:
            rivals[0]["seal"] = self.seals[skill]

    def skills_by_agent(self) -> dict[str, list[str]]:
        """Flows aside."""
        return {
            name: [skill for skill, standing in agent.skills.items() if standing.kind != FLOW]
            for name, agent in self.agents.items()
            if name != COORDINATOR
        }

    def subscribers(self, event: str) -> list[str]:
        """Each as `agent.skill`."""
        return [
            f"{name}.{skill}"
            for name, agent in self.agents.items()
            for skill, standing in agent.skills.items()
            if standing.on == event
        ]


def _strictest(held: list[Restraint]) -> dict[str, Json]:
    """What all of one agent's restraints add to its offer."""
    added: dict[str, Json] = {"credence": min(each.credence for each in held)} if held else {}
    if shadows := [each.shadow for each in held if each.quarantined]:
        added |= {"quarantined": True, "shadow": min(shadows)}
    if groups := [each.approval for each in held if each.approval]:
        added["approval"] = groups[0]
    return added
