"""Agents pass a task back and forth, though its wording may change."""

from itertools import pairwise

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Findings
from folkmoot.monitoring.detectors._chain import chain, trouble
from folkmoot.monitoring.observations import Work
from folkmoot.wire.subjects import PLATFORM


class PingPong(Detector):
    """An agent that asks only itself is recursing, which is no fault."""

    kinds = ("ping_pong",)

    returns: int = Field(default=3, ge=1)

    def began(self, work: Work, /) -> Findings:
        if work.counts or work.agent in PLATFORM:
            return
        works = [each for each in chain(work) if each.agent not in PLATFORM]
        returns = [
            asked
            for asked, asker in pairwise(works)
            if (asked.agent, asked.skill) == (work.agent, work.skill) and asker.agent != work.agent
        ]
        if len(returns) >= self.returns:
            reason = (
                f"{', '.join(sorted({each.agent for each in works}))} pass a task among them: "
                f"{work.agent} was handed it {len(returns)} times, and none has answered"
            )
            yield trouble("ping_pong", work, reason, reversed(works))
