"""Agents or tasks wait for each other in a circle."""

from collections.abc import Iterator
from itertools import pairwise

from pydantic import Field

from folkmoot.monitoring.detector import Finding, Findings
from folkmoot.monitoring.detectors._chain import chain, is_task, trouble
from folkmoot.monitoring.detectors._memory import EVIDENCE, put
from folkmoot.monitoring.detectors._waiting import Waiting
from folkmoot.monitoring.observations import Ended, Work
from folkmoot.protocols.hold import KEEP
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import NEGOTIATOR, PLATFORM

_MOST_TASKS = 256


class Deadlock(Waiting):
    """The negotiator breaks a deadlock of leases itself, so that is told only if a task fails of
    it. One among agents' own locks is about its youngest task, which a policy can cancel."""

    kinds = ("deadlock",)

    preempted: dict[str, tuple[list[str], str]] = Field(default_factory=dict)
    """By running task, the tasks that it was deadlocked with, and the negotiator's ruling."""

    def ended(self, ended: Ended, /) -> Findings:
        super().ended(ended)
        work = ended.work
        if (work.agent, work.skill, ended.error) == (NEGOTIATOR, KEEP, Code.PREEMPTED):
            knot = ended.ending.as_message().error().data["deadlock"]
            tasks = sorted({claim["task"] for claim in knot})[:EVIDENCE]
            put(self.preempted, work.task, (tasks, ended.ending.id), _MOST_TASKS)
        elif is_task(work) and work.task in self.preempted:
            tasks, ruling = self.preempted.pop(work.task)
            if ended.error == Code.PREEMPTED:
                yield Finding(
                    kind="deadlock",
                    agent="",
                    skill=work.skill,
                    reason=f"a task of {work.skill} failed, as it lost its lease in a deadlock",
                    tasks=tuple(tasks),
                    messages=(ruling, ended.ending.id),
                )

    def stopped(self, works: list[Work], now: int) -> Iterator[Finding]:
        waits: dict[tuple[str, str], Work] = {}
        for work in works:
            for asked, asker in pairwise(w for w in chain(work) if w.agent not in PLATFORM):
                if asked.agent != asker.agent:
                    waits.setdefault((asker.agent, asked.agent), asked)
        if len(waits) < 2:
            return

        import networkx  # It takes a while to load, and most stacks never need it.

        for agents in networkx.strongly_connected_components(networkx.DiGraph(list(waits))):
            if knot := [work for edge, work in waits.items() if agents.issuperset(edge)]:
                youngest = max(knot, key=lambda work: min(w.order.position for w in chain(work)))
                reason = f"{', '.join(sorted(agents))} wait for each other, and none goes on"
                yield trouble("deadlock", youngest, reason, knot)
