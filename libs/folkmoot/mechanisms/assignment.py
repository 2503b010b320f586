"""The best matching of jobs to agents, as a flow of least cost in whole numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from folkmoot.wire.content import token

_LOTS = 1 << 64
_SINK = "sink"


@dataclass(frozen=True, slots=True)
class Candidate:
    agent: str
    owner: str
    capacity: int
    costs: Mapping[int, int]
    """By job, for those that it can do."""


def match(
    jobs: int, candidates: Sequence[Candidate], seed: str, per_owner: int | None = None
) -> dict[int, Candidate]:
    """Place as many jobs as can be placed, at the least total cost. By job, who gets it.

    Each cost is given two small parts: a lot for the job and the owner, and below that one for the
    agent. So one matching is the best, and every solver finds the same.
    """
    import networkx  # It takes a while to load, and few flows need it.

    @cache
    def lot(job: int, name: str, of: str) -> int:
        return int(token(seed, of, name, str(job)), 16) % _LOTS

    graph: networkx.DiGraph[object] = networkx.DiGraph()
    graph.add_node(_SINK, demand=jobs)
    dearest, tier = 0, jobs * _LOTS
    for each in candidates:
        graph.add_edge(("agent", each.agent), ("owner", each.owner), capacity=each.capacity)
        graph.add_edge(("owner", each.owner), _SINK, capacity=per_owner or jobs)
        for job, cost in each.costs.items():
            weight = (cost * tier + lot(job, each.owner, "owner")) * tier
            weight += lot(job, each.agent, "agent")
            graph.add_edge(job, ("agent", each.agent), capacity=1, weight=weight)
            dearest = max(dearest, abs(weight))
    for job in range(jobs):  # Leaving a job over costs more than any rearranging could save.
        graph.add_node(job, demand=-1)
        graph.add_edge(job, _SINK, capacity=1, weight=2 * jobs * dearest + 1)

    _, flow = networkx.network_simplex(graph)
    return {j: c for j in range(jobs) for c in candidates if flow[j].get(("agent", c.agent))}
