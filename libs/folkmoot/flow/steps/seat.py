"""One voice in a pattern, and the agents that speak for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from folkmoot.protocols.offers import EFFECT, SKILL, Offer
from folkmoot.wire.content import token
from folkmoot.wire.errors import Code, FolkmootError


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
    may_act: bool = True
    """False where one answer of many will be kept, as each would have its effects."""
    acted: bool = False
    """A skill with effects has been asked."""
    _agents: dict[str, str] = field(default_factory=dict)

    def take(self, target: str, offered: Sequence[Offer]) -> str:
        """The agent to ask, which stays the same from round to round. Empty for any."""
        able = [offer for offer in offered if offer.kind == SKILL]
        if not (self.may_act or able) and offered[0].kind == EFFECT:
            message = f"{target} has effects, which every answer would cause"
            raise FolkmootError(Code.INVALID_INPUT, message, "Ask it in a later step.")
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
