"""The directory, as the monitor signs it: who offers what, who is alive, and how each has done."""

from pydantic import BaseModel

from folkmoot.wire.content import Json

CARD = "folkmoot.card"
ROSTER = "folkmoot.roster"


class Card(BaseModel, frozen=True):
    """What an agent says of itself in every heartbeat."""

    since: int
    """When its process started."""
    skills: dict[str, dict[str, Json] | None]
    """Each skill's name, and the schema of its input."""


class Standing(BaseModel):
    successes: int = 0
    failures: int = 0


class Listing(BaseModel):
    owner: str
    alive: bool
    since: int
    skills: dict[str, Standing]


class Roster(BaseModel):
    agents: dict[str, Listing] = {}
    unheard: list[str] = []
    """Agents that are enrolled and have never said what they offer."""
    inputs: dict[str, dict[str, Json] | None] = {}
    """The schema of each skill's input, or None where its agents differ."""
    counted_to: int = 0
    """The standings cover the message stream up to here."""
    open_from: int = 0
    """No message before this position belongs to a conversation that is still open."""

    def offers(self, skill: str) -> list[Json]:
        """The fact `offers`."""
        return [
            {"agent": name, "owner": agent.owner, "alive": agent.alive, **vars(agent.skills[skill])}
            for name, agent in self.agents.items()
            if skill in agent.skills
        ]
