"""Who wins a contract. Every figure is in thousandths, so that any machine gets the same one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.mechanisms.standing import WHOLE, Form
from folkmoot.wire.content import token

PANEL = 8
"""How many of one owner's agents are called to bid against other owners."""


class Criteria(NamedTuple):
    """What each part of a bid weighs, as a share of their sum."""

    capability: int
    availability: int
    trust: int


USUAL = Criteria(600, 300, 100)


class Prospect(NamedTuple):
    """What a record makes of a bid."""

    ceiling: int
    """The most capability that is believed."""
    trust: int

    @classmethod
    def drawn(cls, form: Form, seed: str, credence: int = WHOLE) -> "Prospect":
        """By Thompson sampling, so each rival wins about as often as it may be the best.

        Spotless records all draw the most, so among them the longer is trusted more.
        """
        chance = form.draw(seed)
        trust = chance if form.failed or form.wrong else form.reliability
        return cls(chance * credence // WHOLE, trust * credence // WHOLE // form.slowness)

    @classmethod
    def counted(cls, successes: int, failures: int) -> "Prospect":
        """For offers that have no standing. A newcomer is taken at its word."""
        measured = WHOLE * (successes + 1) // (successes + failures + 1)
        return cls(measured, trust(successes, failures))


@dataclass(frozen=True, slots=True)
class Bid:
    agent: str
    owner: str
    capability: int
    """How well the agent says that it does the job."""
    availability: int
    """The share of its slots that are free."""
    prospect: Prospect
    """By the record that it is held to: its owner's, if other owners compete."""
    own: Prospect | None = None
    """By the agent's own record."""
    criteria: Criteria = USUAL

    @property
    def score(self) -> int:
        """The weighted mean of capability, availability and trust. The record caps the claim."""
        return self._score(self.prospect)

    @property
    def merit(self) -> int:
        """The score by the agent's own record, which ranks it only among its owner's agents."""
        return self._score(self.own or self.prospect)

    def _score(self, prospect: Prospect) -> int:
        parts = min(self.capability, prospect.ceiling), self.availability, prospect.trust
        return sum(w * part for w, part in zip(self.criteria, parts, strict=True)) // sum(
            self.criteria
        )


def best(bids: Iterable[Bid], seed: str) -> Bid:
    """Each owner enters one bid, and draws one lot for a tie, however many keys it has."""
    rising = sorted(bids, key=lambda bid: (bid.merit, token(seed, bid.agent)))
    entered = {bid.owner: bid for bid in rising}
    return max(entered.values(), key=lambda bid: (bid.score, token(seed, bid.owner)))


def panel(records: Mapping[str, int], seed: str) -> list[str]:
    """Whom to call of one owner's agents: half for their records, and the rest by lot."""
    drawn = sorted(records, key=lambda agent: token(seed, agent))
    proven = sorted(drawn, key=lambda agent: -records[agent])[: PANEL // 2]
    return [*proven, *(agent for agent in drawn if agent not in proven)][:PANEL]


def trust(successes: int, failures: int) -> int:
    return WHOLE * (successes + 1) // (successes + failures + 2)
