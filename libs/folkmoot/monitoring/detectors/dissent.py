"""Drift against peers: an agent differs from the other owners more often than it did."""

from collections import Counter
from collections.abc import Iterator

from pydantic import Field

from folkmoot.mechanisms.level import Tolerance
from folkmoot.monitoring.detector import Finding, Findings
from folkmoot.monitoring.detectors._ballots import answers, by_owner, said
from folkmoot.monitoring.detectors._gauge import RATE_NOISE, Gauge
from folkmoot.monitoring.observations import Ended, Round


class Dissent(Gauge):
    """Only votes in which most of the other owners agree count, and it takes two to agree. So
    hard questions count against nobody, and one agent's drift does not show in its peers."""

    kinds = ("drift",)

    rise: float = Field(default=0.15, ge=0, lt=1)
    patience: int = Field(default=50, ge=5, le=1000)

    def decided(self, round: Round, /) -> Findings:
        parts = answers(round)
        ballots = by_owner(parts)
        if len(ballots) < 3:
            return
        leaders = Counter(ballots.values()).most_common(2)
        for part in parts:
            own = ballots[part.work.owner]
            votes, agreed = max((votes - (each == own), each) for each, votes in leaders)
            if 2 * votes > len(ballots) - 1:
                yield from self._count(part, round.skill, differs=said(part) != agreed)

    def _count(self, part: Ended, skill: str, *, differs: bool) -> Iterator[Finding]:
        agent = part.work.agent
        track = self.track(agent, skill)
        if differs:
            track.cite(part.work.task, part.ending.id)
        if rise := track.add(differs, Tolerance(self.rise, self.patience, RATE_NOISE)):
            reason = (
                f"{agent} differed in {rise.level:.0%} of the last {rise.samples} votes on {skill} "
                f"in which its peers agreed, and in {rise.usual:.0%} before"
            )
            yield self.finding(agent, skill, rise, reason, "share differing from peers")
