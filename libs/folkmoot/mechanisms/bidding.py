"""Who wins a contract. Every figure is in thousandths, so that any machine gets the same one."""

from collections.abc import Iterable
from dataclasses import dataclass

from folkmoot.wire.content import token

WHOLE = 1000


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

    @property
    def score(self) -> int:
        """0.6 capability + 0.3 availability + 0.1 trust, where the record caps the claim."""
        jobs = self.successes + self.failures
        measured = WHOLE * (self.successes + 1) // (jobs + 1)  # A newcomer is taken at its word.
        trust = WHOLE * (self.successes + 1) // (jobs + 2)
        return (6 * min(self.capability, measured) + 3 * self.availability + trust) // 10


def best(bids: Iterable[Bid], seed: str) -> Bid:
    """The highest score. Lots are drawn among owners first, so more keys get no more draws."""
    return max(bids, key=lambda bid: (bid.score, token(seed, bid.owner), token(seed, bid.agent)))
