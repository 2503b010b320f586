"""Agents or tasks wait for each other in a circle."""

from collections.abc import Iterator
from itertools import pairwise

from folkmoot.monitoring.detector import Finding, Findings
from folkmoot.monitoring.detectors._chain import chain, trouble
from folkmoot.monitoring.detectors._waiting import Waiting
from folkmoot.monitoring.observations import Ended, Work
from folkmoot.protocols.hold import KEEP
from folkmoot.wire.errors import Code
from folkmoot.wire.subjects import NEGOTIATOR, PLATFORM


class Deadlock(Waiting):
    """The negotiator breaks a deadlock of leases itself, so that is only reported. One among
    agents' own locks is about its youngest task, which a policy can cancel."""

    kinds = ("deadlock",)

    def ended(self, ended: Ended, /) -> Findings:
        super().ended(ended)
        work = ended.work
        if (work.agent, work.skill, ended.error) == (NEGOTIATOR, KEEP, Code.PREEMPTED):
            knot = ended.ending.as_message().error().data["deadlock"]
            tasks = sorted({claim["task"] for claim in knot})
            yield Finding(
                kind="deadlock",
                agent="",
                skill=work.parent.skill if work.parent else "",
                reason=f"the leases of {len(tasks)} tasks waited for each other, and the "
                "youngest was pre-empted",
                tasks=tuple(tasks),
                messages=(ended.ending.id,),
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
