"""One voice in a pattern, and the agents that speak for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from folkmoot.protocols.offers import EFFECT, SKILL, Offer
from folkmoot.wire.content import token


@dataclass(slots=True)
class Seat:
    """Seats are dealt to owners in turn, so that more agents get an owner no more of them."""

    number: int | None = None
    """Without one, each of its asks goes to the best bid."""
    lot: str = ""
    """Decides the order of dealing."""
    agent: str = ""
    """Who answered last."""
    owner: str = ""
    acted: bool = False
    """A skill with effects has been asked."""
    _agents: dict[str, str] = field(default_factory=dict)

    def take(self, target: str, offered: Sequence[Offer]) -> str:
        """The agent to ask, which stays the same from round to round. Empty for any."""
        able = [offer for offer in offered if offer.kind == SKILL]
        if self.number is None or not able:
            self.acted |= any(offer.kind == EFFECT for offer in offered)
            return ""
        if target not in self._agents:
            able = [offer for offer in able if offer.alive] or able
            owners = sorted({offer.owner for offer in able}, key=self._drawn)
            turn, owner = divmod(self.number, len(owners))
            agents = sorted((o.agent for o in able if o.owner == owners[owner]), key=self._drawn)
            self._agents[target] = agents[turn % len(agents)]
        return self._agents[target]

    def _drawn(self, name: str) -> str:
        return token(self.lot, name)
