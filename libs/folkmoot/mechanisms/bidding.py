"""Who wins a contract. Every figure is in thousandths, so that any machine gets the same one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from folkmoot.wire.content import token

WHOLE = 1000
PANEL = 8
"""How many of one owner's agents are called to bid against other owners."""


class Criteria(NamedTuple):
    """What each part of a bid weighs, as a share of their sum."""

    capability: int
    availability: int
    trust: int


USUAL = Criteria(600, 300, 100)


@dataclass(frozen=True, slots=True)
class Bid:
    agent: str
    owner: str
    capability: int
    """How well the agent says that it does the job."""
    availability: int
    """The share of its slots that are free."""
    successes: int
    failures: int
    """The record that it is held to: its owner's, if other owners compete."""
    own: tuple[int, int] | None = None
    """The agent's own successes and failures."""
    criteria: Criteria = USUAL

    @property
    def score(self) -> int:
        """The weighted mean of capability, availability and trust. The record caps the claim."""
        return self._score(self.successes, self.failures)

    @property
    def merit(self) -> int:
        """The score by the agent's own record, which ranks it only among its owner's agents."""
        return self._score(*self.own) if self.own else self.score

    def _score(self, successes: int, failures: int) -> int:
        jobs = successes + failures
        measured = WHOLE * (successes + 1) // (jobs + 1)  # A newcomer is taken at its word.
        parts = min(self.capability, measured), self.availability, trust(successes, failures)
        return sum(w * part for w, part in zip(self.criteria, parts, strict=True)) // sum(
            self.criteria
        )


def best(bids: Iterable[Bid], seed: str) -> Bid:
    """Each owner enters one bid, and draws one lot for a tie, however many keys it has."""
    rising = sorted(bids, key=lambda bid: (bid.merit, token(seed, bid.agent)))
    entered = {bid.owner: bid for bid in rising}
    return max(entered.values(), key=lambda bid: (bid.score, token(seed, bid.owner)))


def panel(records: Mapping[str, tuple[int, int]], seed: str) -> list[str]:
    """Whom to call of one owner's agents: half for their records, and the rest by lot."""
    drawn = sorted(records, key=lambda agent: token(seed, agent))
    proven = sorted(drawn, key=lambda agent: -trust(*records[agent]))[: PANEL // 2]
    return [*proven, *(agent for agent in drawn if agent not in proven)][:PANEL]


def trust(successes: int, failures: int) -> int:
    return WHOLE * (successes + 1) // (successes + failures + 2)
