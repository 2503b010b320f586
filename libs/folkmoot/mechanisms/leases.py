"""Who gets a limited resource next, and who must give one up when nobody can go on."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar


@dataclass(eq=False, slots=True)
class Claim:
    """On one unit of each of some resources, all at once. With a token, it is a lease."""

    task: str
    since: int
    """When its flow began."""
    resources: Mapping[str, int]
    """With the capacity of each."""
    within: Sequence[int] = ()
    """The leases that cannot end before this one has."""
    token: int = 0

    def lacks(self, taken: Counter[str]) -> list[str]:
        return [name for name, capacity in self.resources.items() if taken[name] >= capacity]


C = TypeVar("C", bound=Claim)


def units_taken(claims: Iterable[Claim]) -> Counter[str]:
    return Counter(name for claim in claims if claim.token for name in claim.resources)


def grantable(claims: Collection[C]) -> Iterator[tuple[C, dict[str, int]]]:
    """The waiting claims that can be met now, each with the units that were taken before it.

    A claim keeps its place for all that it wants, so none starves. But one that is within a lease
    goes first, since its waiting holds others up, and queueing it could itself be a deadlock.
    """
    taken, queued = units_taken(claims), set[str]()
    for claim in sorted((each for each in claims if not each.token), key=lambda c: not c.within):
        if claim.lacks(taken) or not (claim.within or queued.isdisjoint(claim.resources)):
            queued.update(claim.resources)
        else:
            yield claim, {name: taken[name] for name in claim.resources}
            taken.update(claim.resources.keys())


def deadlock(claims: Collection[C]) -> list[C]:
    """Leases that wait for each other and for nothing else, with their claims that wait.

    Where a resource has several units a cycle is not enough, as a holder outside it may finish.
    So every lease that can finish is struck off first.
    """
    stuck = {claim.token: claim for claim in claims if claim.token}
    blocked = [claim for claim in claims if claim.within and not claim.token]
    while True:
        taken = units_taken(stuck.values())
        blocked = [claim for claim in blocked if claim.lacks(taken)]
        held_up = {token for claim in blocked for token in claim.within} & stuck.keys()
        if len(held_up) == len(stuck):
            break
        stuck = {token: stuck[token] for token in sorted(held_up)}
    if not stuck:
        return []

    import networkx  # It takes a while to load, and most stacks never need it.

    waits_for: networkx.DiGraph[int | str] = networkx.DiGraph()
    for lease in stuck.values():
        waits_for.add_edges_from((name, lease.token) for name in lease.resources)
    for claim in blocked:
        around = stuck.keys() & set(claim.within)
        waits_for.add_edges_from((token, name) for token in around for name in claim.lacks(taken))
    knots = [stuck.keys() & each for each in networkx.attracting_components(waits_for)]
    knot = min(knots, key=min)
    return [*(stuck[token] for token in sorted(knot)), *(c for c in blocked if knot & {*c.within})]


def youngest(claims: Iterable[C]) -> C:
    """The lease to pre-empt. A flow that tries again keeps its age, so in the end it wins."""
    return max((c for c in claims if c.token), key=lambda c: (c.since, c.task, c.token))
