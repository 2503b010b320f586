"""Agents pass a task back and forth, though its wording may change."""

from itertools import pairwise

from pydantic import Field

from folkmoot.monitoring.detector import Detector, Finding, Findings
from folkmoot.monitoring.detectors._chain import above, answerable
from folkmoot.monitoring.observations import Work
from folkmoot.wire.subjects import PLATFORM


class PingPong(Detector):
    """An agent that asks only itself is recursing, which is no fault."""

    kinds = ("ping_pong",)

    returns: int = Field(default=3, ge=1)

    def began(self, work: Work, /) -> Findings:
        if work.counts or work.agent in PLATFORM:
            return
        chain = [each for each in (work, *above(work)) if each.agent not in PLATFORM]
        returns = [
            asked
            for asked, asker in pairwise(chain)
            if (asked.agent, asked.skill) == (work.agent, work.skill) and asker.agent != work.agent
        ]
        if len(returns) >= self.returns:
            blamed, agents = answerable(work), sorted({each.agent for each in chain})
            yield Finding(
                kind="ping_pong",
                agent=blamed.agent,
                skill=blamed.skill,
                reason=f"{', '.join(agents)} pass a task among them: it was handed to "
                f"{work.agent} for {work.skill} {len(returns)} times, and none has answered",
                task=work.task,
                others=tuple(agent for agent in agents if agent != blamed.agent),
                tasks=(work.task,),
                messages=tuple(each.order.id for each in reversed(chain)),
                figures={"returns": len(returns)},
            )
