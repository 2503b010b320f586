"""An agent is alive and waits for nobody, yet its work shows no sign of life."""

from collections.abc import Iterator

from folkmoot.monitoring.detector import Finding
from folkmoot.monitoring.detectors._chain import trouble
from folkmoot.monitoring.detectors._waiting import Waiting
from folkmoot.monitoring.observations import Work

_MOST_AT_ONCE = 64


class Stall(Waiting):
    kinds = ("stall",)

    def stopped(self, works: list[Work], now: int) -> Iterator[Finding]:
        for work in works[:_MOST_AT_ONCE]:
            reason = (
                f"{work.agent} is alive, and has not answered {work.skill} in "
                f"{(now - work.order.at) / 1000:,.0f} s, though it waits for no other agent"
            )
            yield trouble("stall", work, reason, [work])
