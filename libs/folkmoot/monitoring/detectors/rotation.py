"""Owners take turns to win auctions, more regularly than chance would have it."""

from dataclasses import dataclass, field

from pydantic import Field

from folkmoot.mechanisms.suspicion import weigh
from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._memory import kept, note
from folkmoot.monitoring.observations import Round

_LARGEST_RING = 8
_SLACK = 0.15
"""Honest winners alternate a little, as one that has just won has less need or room."""
_GUILTY = 0.95
_SURE = 14
"""In nats."""


@dataclass(slots=True)
class Market:
    winners: list[tuple[str, str]] = field(default_factory=list)
    """Owners and their agents, the latest last."""
    evidence: dict[int, float] = field(default_factory=dict)
    """For a ring of each size."""
    tasks: list[str] = field(default_factory=list)


class Rotation(Detector):
    """After k different winners, the first of them wins next about one time in k."""

    kinds = ("collusion",)

    markets: dict[str, Market] = Field(default_factory=dict)

    def decided(self, round: Round, /) -> Findings:
        if round.kind != "auction" or not round.winner:
            return
        market, result = kept(self.markets, round.skill, Market), round.decision.answer
        note(market.tasks, round.decision.work.task)
        for size in range(2, len(market.winners) + 1):
            ring = dict(market.winners[-size:])
            if len(ring) < size:
                break
            in_turn = round.winner == market.winners[-size][0]
            before = min(market.evidence.get(size, 0), 1.5 * _SURE)
            market.evidence[size] = weigh(
                before, in_turn, innocent=1 / size + _SLACK, guilty=_GUILTY
            )
            if in_turn and market.evidence[size] > _SURE:
                agent = ring[round.winner]
                yield Finding(
                    kind="collusion",
                    agent=agent,
                    skill=round.skill,
                    reason=f"the owners {', '.join(ring)} take turns to win {round.skill}",
                    others=tuple(each for each in ring.values() if each != agent),
                    tasks=tuple(market.tasks),
                    messages=(round.decision.ending.id,),
                    figures={"owners": size},
                )
        note(market.winners, (round.winner, result["awards"][0]["agent"]), _LARGEST_RING)

    def forget(self, agent: str, skill: str, /) -> None:
        for name, market in self.markets.items():
            if skill in ("", name):
                market.evidence.clear()
